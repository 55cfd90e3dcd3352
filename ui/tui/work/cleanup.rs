//! Deleting, bringing back and shrinking. What destroys anything is previewed and asked about first.

use std::path::PathBuf;

use petasos::action::cleanup::{self, Disposal, Plan, PruneRequest, Reach, ToDelete};
use petasos::model::Filter;
use petasos::service::{BySource, Choice, Source, Sources, actions, questions};
use petasos::{Error, ErrorKind, Result};

use super::Performer;
use crate::tui::{Change, Outcome, Question, Summary, Task};
use crate::{format, wording};

const NAMES_SHOWN: usize = 5;

impl Performer<'_> {
    pub(super) fn plan_delete(&mut self, ids: BySource<Vec<String>>) -> Result<Outcome> {
        let choice = |names| Choice::Delete {
            names,
            reach: Reach::Conversation,
            wait: Default::default(),
            force: false,
        };
        preview(self.plans(ids.into_iter().map(|(source, names)| (source, choice(names))))?, None)
    }

    fn plans(&mut self, choices: impl Iterator<Item = (Source, Choice)>) -> Result<BySource<Plan>> {
        choices
            .map(|(source, it)| Ok((source.clone(), self.service.plan_removal(&source, it, &mut self.call)?)))
            .collect()
    }

    pub(super) fn plan_prune(&mut self, sources: &Sources, filter: Filter) -> Result<Outcome> {
        let request = PruneRequest::from(filter);
        let plans =
            self.plans(sources.iter().map(|it| (it.clone(), Choice::Prune(request.clone().into()))))?;
        let doomed = plans.iter().flat_map(|(_, plan)| &plan.doomed);
        let newest = doomed.filter_map(|it| it.conversation.last_active).reduce(f64::max);
        let newest = newest.map(|at| format::moment(at, &self.setup.clock)).unwrap_or_default();
        let rule = plans.first().and_then(|(_, plan)| plan.filter()).unwrap_or(&request.filter);
        let (rule, others) = (wording::time_rule(rule, &self.setup.clock), wording::other_rules(rule));
        preview(
            plans,
            Some(format!(
                "These are the ended conversations {rule}.{others} The latest was active at {newest}."
            )),
        )
    }

    pub(super) fn remove(&mut self, mut plans: BySource<Plan>) -> Result<Outcome> {
        plans.retain(|(_, plan)| !plan.doomed.is_empty());
        let rows: Vec<_> =
            plans.iter().flat_map(|(_, plan)| &plan.doomed).map(|it| it.conversation.clone()).collect();
        let known: Vec<_> = plans.iter().map(|(_, plan)| plan.spared.len()).collect();
        let each = plans
            .into_iter()
            .map(|(source, plan)| (source, actions::Remove { plan, disposal: Disposal::InTrash }));
        let all = self.service.act_in_turn(each, |it| it.stopped.clone(), &mut self.call)?;
        let mut summary = Summary { stopped: all.stopped, ..Summary::default() };
        let (mut count, mut spared, mut trashed) = (0, 0, Vec::new());
        for ((source, removal), known) in all.done.into_iter().zip(known) {
            count += removal.conversations;
            spared += removal.spared.len().saturating_sub(known);
            trashed.extend(removal.trash_id.map(|id| (source, id)));
            summary.warnings.extend(removal.warnings);
        }
        let which = if rows.len() as u64 == count {
            wording::which(&rows)
        } else {
            format::counted(count, "conversation")
        };
        let left_out = if spared > 0 {
            format!(" Left out {spared} that came into use in the meantime.")
        } else {
            String::new()
        };
        if trashed.is_empty() {
            return Ok(Summary { text: format!("Nothing was deleted.{left_out}"), ..summary }.into());
        }
        summary.text = format!("Moved {which} to the trash. /undo reverses that.{left_out}");
        summary.change = Some(Change::removal(format!("the deletion of {which}"), trashed));
        Ok(summary.into())
    }

    /// With nothing done here to take back, `/undo` offers the latest entry of the trash.
    pub(super) fn plan_undo(&mut self, source: Source) -> Result<Outcome> {
        let entry = self.ask(&source, questions::PreviewUndo { action: actions::Undo { name: None } });
        let entry = entry.map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::not_found("there is nothing to undo")
                .because("nothing was changed since petasos started, and the trash is empty")
                .with_hint("to take back a turn, use /undo in Hermes"),
            _ => error,
        })?;
        let when = format::moment(entry.deleted_at, &self.setup.clock);
        let description = format!("the {} at {when} of {}", entry.action, wording::trash_contents(&entry));
        Ok(Outcome::Ask(Change::removal(description, vec![(source, entry.id)]).into()))
    }

    pub(super) fn revert(&mut self, change: Change) -> Result<Outcome> {
        let mut summary = Summary::from(format!("Undid {}.", change.description));
        change
            .reversals
            .iter()
            .try_for_each(|(source, it)| self.act(source, actions::Revert { reversal: it.clone() }))?;
        for (source, id) in &change.trashed {
            let restored = match self.act(source, actions::Undo { name: Some(id.clone()) }) {
                // It was brought back or emptied elsewhere, and must not block the undos before it.
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    (summary.text, summary.warnings) =
                        ("That deletion is no longer listed here.".into(), vec![error]);
                    continue;
                }
                restored => restored?,
            };
            summary.warnings.extend(restored.warnings);
            if let Some(error) = restored.stopped.or(restored.kept.into_iter().next()) {
                summary.text = format!(
                    "Brought back {}.",
                    format::counted(restored.restored.len() as u64, "conversation")
                );
                summary.stopped = Some(error);
            }
        }
        Ok(Summary { reverted: Some(change), ..summary }.into())
    }

    pub(super) fn bring_back(
        &mut self,
        store: &Source,
        file: PathBuf,
        names: Vec<String>,
    ) -> Result<Outcome> {
        let plan = self.ask(store, questions::PlanBringBack { file: file.clone(), names })?;
        if plan.doomed.is_empty() {
            return Ok(Summary::from("The store already has everything that was selected.".to_owned()).into());
        }
        let done = self.act(store, actions::BringBack { file, plan })?;
        let text = format!(
            "Brought {} back into the profile {}.",
            format::counted(done.restored.len() as u64, "conversation"),
            store.name
        );
        Ok(Summary { stopped: done.stopped, warnings: done.warnings, ..text.into() }.into())
    }

    pub(super) fn scrub(&mut self, source: &Source, key: String) -> Result<Outcome> {
        let done = self.act(source, actions::Scrub { keys: vec![key], all_profiles: false, force: false })?;
        let mut text = vec![wording::scrub_summary(&done).join("\n")];
        text.extend(done.stopped.iter().chain(&done.warnings).map(wording::sentences));
        Ok(Outcome::Tell(if done.stopped.is_some() { "Removed in part" } else { "Removed" }, text))
    }

    pub(super) fn plan_optimize(&mut self, source: Source) -> Result<Outcome> {
        let now = self.ask(&source, questions::Footprint {})?;
        let [size, free, needed] = [now.bytes, now.free_bytes, now.needed_bytes].map(format::bytes);
        let mut text = vec![
            format!(
                "This merges the search indexes and rewrites the store of {size}. It gives back at least {free}, and removes no conversation."
            ),
            format!("It needs {needed} of free space while it works, and Hermes must not be running."),
        ];
        text.extend(now.optimize_storage_bytes.map(|bytes| wording::index_saving(&source, bytes)));
        Ok(Outcome::Ask(Question::new("Optimize the store?", text, "optimize", Task::Optimize(source))))
    }

    pub(super) fn optimize(&mut self, source: &Source) -> Result<Outcome> {
        let done = self.act(source, actions::Optimize { force: false })?;
        let [before, after] = [done.bytes_before, done.bytes_after].map(format::bytes);
        let more =
            done.optimize_storage_bytes.map(|bytes| wording::index_saving(source, bytes)).unwrap_or_default();
        Ok(Summary::from(format!("The store went from {before} to {after}. {more}")).into())
    }
}

/// One line of a preview, with all that goes along.
fn describe(doomed: &ToDelete, with_profile: bool) -> String {
    let row = &doomed.conversation;
    let subagents = doomed.sessions.iter().filter(|id| !row.segments.contains(id)).count() as u64;
    let facts = [
        with_profile.then(|| format!("in {}", row.place())),
        row.pinned.then(|| "pinned".to_owned()),
        (row.segments.len() > 1).then(|| format!("all {} segments", row.segments.len())),
        (subagents > 0).then(|| format!("with {}", format::counted(subagents, "subagent"))),
    ];
    let name = format!("{:>9}  {}", format::bytes(doomed.size.bytes), wording::quoted(row));
    facts.into_iter().flatten().fold(name, |line, fact| format!("{line}, {fact}"))
}

fn preview(plans: Vec<(Source, Plan)>, rule: Option<String>) -> Result<Outcome> {
    let mut doomed: Vec<_> = plans.iter().flat_map(|(_, plan)| &plan.doomed).collect();
    let spared: Vec<_> = plans.iter().flat_map(|(_, plan)| &plan.spared).collect();
    let passed_over = |count: fn(&Plan) -> u64, state| {
        let count: u64 = plans.iter().map(|(_, plan)| count(plan)).sum();
        (count > 0).then(|| format!("Left out as {state}: {}.", format::counted(count, "conversation")))
    };
    let left_out = [
        passed_over(|plan| plan.left_out.open, "never ended"),
        passed_over(|plan| plan.left_out.archived, "archived"),
    ];
    let left_out = left_out.into_iter().flatten().reduce(|all, next| format!("{all} {next}"));
    let stays = spared.first().map(|first| {
        let others = if spared.len() > 1 {
            format!("; {} more will stay too", spared.len() - 1)
        } else {
            String::new()
        };
        format!("{} stays, because {}{others}", wording::quoted(&first.conversation), first.why)
    });
    if doomed.is_empty() {
        let nothing = Error::not_found("there is nothing to delete");
        let nothing =
            left_out.into_iter().fold(nothing, |error, text| error.with_hint(text.trim_end_matches('.')));
        return Err(nothing.because(stays.unwrap_or_else(|| {
            "no conversation that has ended is old enough, or passes the filter".into()
        })));
    }
    doomed.sort_by_key(|it| std::cmp::Reverse(it.size.bytes));
    let (messages, bytes) = doomed
        .iter()
        .fold((0, 0), |(messages, bytes), it| (messages + it.size.messages, bytes + it.size.bytes));
    let mut names: Vec<_> = doomed
        .iter()
        .take(NAMES_SHOWN)
        .map(|it| describe(it, plans.len() > 1 || it.conversation.host.is_some()))
        .collect();
    names.extend(
        (doomed.len() > NAMES_SHOWN)
            .then(|| format!("{:>9}  and {} more", "", format::count((doomed.len() - NAMES_SHOWN) as u64))),
    );
    let effect = format!(
        "That frees about {} in the store. The trash holds the {} for {} days, and /undo brings everything back.",
        format::bytes(bytes),
        format::counted(messages, "message"),
        cleanup::KEPT_DAYS
    );
    let title = format!("Delete {}?", format::counted(doomed.len() as u64, "conversation"));
    let copies = plans
        .iter()
        .filter_map(|(_, plan)| wording::kept_copies(plan))
        .reduce(|all, next| format!("{all} {next}"));
    let text = [rule, Some(names.join("\n")), stays.map(|it| it + "."), left_out, copies, Some(effect)]
        .into_iter()
        .flatten()
        .collect();
    Ok(Outcome::Ask(Question::new(title, text, "delete", Task::Remove(plans))))
}
