//! Titles, branches, pins, tags, notes, views and the archive.

use petasos::Result;
use petasos::action::Flag;
use petasos::service::{BySource, Source, actions};

use super::Performer;
use crate::commands::Command;
use crate::tui::{Change, Outcome, Summary, Target};
use crate::{format, wording};

impl Performer<'_> {
    pub(super) fn title(&mut self, Target { source, row }: Target, title: String) -> Result<Outcome> {
        let former = wording::quoted(&row);
        let (row, reversal) = self.act(&source, actions::SetTitle { id: row.id, title })?;
        let text = row.title.map_or(format!("{former} has no title now."), |title| {
            format!("{former} is now titled “{title}”.")
        });
        let change = Change::edit(format!("the new title of {former}"), vec![(source, reversal)]);
        Ok(Summary { change: Some(change), ..text.into() }.into())
    }

    pub(super) fn branch(
        &mut self,
        parents: Vec<Target>,
        at: Option<i64>,
        title: Option<String>,
    ) -> Result<Outcome> {
        let each = parents
            .into_iter()
            .map(|it| (it.source, actions::Branch { id: it.row.id, at, title: title.clone() }));
        let all = self.service.act_in_turn(each, |_| None, &mut self.call)?;
        let ([(_, row)], None) = (&all.done[..], &all.stopped) else {
            let text = format!("Branched {}.", format::counted(all.done.len() as u64, "conversation"));
            return Ok(Summary { stopped: all.stopped, ..text.into() }.into());
        };
        let (name, messages) = (wording::quoted(row), format::counted(row.message_count, "message"));
        let enter = self.setup.settings.keys.in_prose(Command::Enter);
        let text = format!("Branched into {name}, with {messages}. {enter} resumes it.");
        Ok(Summary { select: Some(row.clone().into()), ..text.into() }.into())
    }

    pub(super) fn tag(
        &mut self,
        ids: BySource<Vec<String>>,
        tags: &[String],
        is_on: bool,
    ) -> Result<Outcome> {
        let each = ids
            .into_iter()
            .map(|(source, ids)| (source, actions::SetTags { ids, tags: tags.to_vec(), is_on }));
        let all = self.service.act_in_turn(each, |_| None, &mut self.call)?;
        let (rows, tags) =
            (all.done.into_iter().flat_map(|(_, rows)| rows).collect::<Vec<_>>(), tags.join(", "));
        let which = wording::which(&rows);
        let text = if is_on {
            format!("Tagged {which} with {tags}.")
        } else {
            format!("Removed {tags} from the tags of {which}.")
        };
        Ok(Summary { stopped: all.stopped, ..text.into() }.into())
    }

    pub(super) fn note(&mut self, Target { source, row }: Target, text: String) -> Result<Outcome> {
        let row = self.act(&source, actions::SetNote { id: row.id, text })?;
        let note = if row.note.is_some() { "that note" } else { "no note" };
        Ok(Summary::from(format!("{} has {note} now.", wording::quoted(&row))).into())
    }

    pub(super) fn set_view(
        &mut self,
        source: &Source,
        name: String,
        query: Option<String>,
    ) -> Result<Outcome> {
        let done = if query.is_some() {
            format!("Saved the search. /view {name} runs it.")
        } else {
            format!("Removed the view {name}.")
        };
        let former = self.act(source, actions::SetView { name, query })?;
        Ok(Summary::from(former.iter().fold(done, |done, former| format!("{done} Its search was: {former}")))
            .into())
    }

    pub(super) fn flag(&mut self, ids: BySource<Vec<String>>, flag: Flag) -> Result<Outcome> {
        let each = ids.into_iter().map(|(source, ids)| (source, actions::SetFlag { ids, flag, still: None }));
        let all = self.service.act_in_turn(each, |it| it.stopped.clone(), &mut self.call)?;
        let (mut warnings, mut rows, mut reversals, mut note) = (Vec::new(), Vec::new(), Vec::new(), "");
        for (source, done) in all.done {
            note = if done.unknown_to_hermes { wording::PINS_ARE_OURS } else { note };
            rows.extend(done.rows);
            warnings.extend(done.warnings);
            reversals.push((source, done.reversal));
        }
        let (which, state) = (wording::which(&rows), wording::flag(flag));
        let text = format!("{which} {} {state}. {note}", if rows.len() == 1 { "is" } else { "are" });
        let change = Change::edit(format!("the {} of {which}", wording::flagging(flag)), reversals);
        Ok(Summary { change: Some(change), stopped: all.stopped, warnings, ..text.into() }.into())
    }
}
