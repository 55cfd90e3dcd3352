//! Deleting, bringing back, shrinking and exporting. What destroys anything is previewed and asked about first.

use std::path::Path;

use petasos::action::cleanup::{self, Doomed, Keep, Plan, PruneRequest, Reach};
use petasos::export::{self, Destination, ExportRequest, Format, Selection};
use petasos::model::Filter;
use petasos::store::{Reader, check_output_path};
use petasos::{Error, ErrorKind, Result};

use super::tasks::{Performer, by_store};
use crate::tui::job::{Change, Question, Target, Task};
use crate::tui::msg::{Outcome, Report};
use crate::{format, wording};

const NAMES_SHOWN: usize = 5;

impl Performer<'_> {
    pub(super) fn plan_delete(&mut self, stores: Vec<(Reader, Vec<String>)>) -> Result<Outcome> {
        let plan = |(reader, ids): (Reader, Vec<String>)| {
            Ok((
                reader.clone(),
                cleanup::plan_delete(
                    &self.stoppable(&reader),
                    &ids,
                    Reach::Conversation,
                    self.setup.clock.now(),
                )?,
            ))
        };
        preview(stores.into_iter().map(plan).collect::<Result<_>>()?, None)
    }

    pub(super) fn plan_prune(&mut self, readers: Vec<Reader>, filter: Filter) -> Result<Outcome> {
        let (mut request, mut plans) = (PruneRequest::default(), Vec::new());
        request.filter = filter;
        for reader in readers {
            let plan = cleanup::plan_prune(
                &self.stoppable(&reader),
                &request,
                self.setup.clock.now(),
                self.progress,
            )?;
            plans.push((reader, plan));
        }
        let newest = plans
            .iter()
            .flat_map(|(_, plan)| &plan.doomed)
            .filter_map(|it| it.conversation.last_active)
            .reduce(f64::max);
        let newest = newest.map(|at| format::moment(at, &self.setup.clock)).unwrap_or_default();
        let rule = plans.first().and_then(|(_, plan)| plan.filter()).unwrap_or(&request.filter);
        let rule = wording::time_rule(rule, &self.setup.clock);
        preview(
            plans,
            Some(format!("These are the ended conversations {rule}. The latest was active at {newest}.")),
        )
    }

    pub(super) fn remove(&mut self, plans: &[(Reader, Plan)]) -> Result<Report> {
        let (mut report, mut count, mut spared, mut trashed) = (Report::default(), 0, 0, Vec::new());
        for (reader, plan) in plans.iter().filter(|(_, plan)| !plan.doomed.is_empty()) {
            match cleanup::remove(&self.writer(reader), plan, Keep::InTrash, self.progress) {
                Ok(removal) => {
                    (count, spared) = (
                        count + removal.conversations,
                        spared + removal.spared.len().saturating_sub(plan.spared.len()),
                    );
                    trashed.extend(removal.trash_id.map(|id| (reader.clone(), id)));
                    report.warnings.extend(removal.warnings);
                    report.stopped = report.stopped.or(removal.stopped);
                }
                Err(error) if count == 0 => return Err(error),
                Err(error) => report.stopped = Some(error),
            }
        }
        let rows: Vec<_> =
            plans.iter().flat_map(|(_, plan)| &plan.doomed).map(|it| it.conversation.clone()).collect();
        let which = if rows.len() as u64 == count {
            format::which(&rows)
        } else {
            format::counted(count, "conversation")
        };
        let stayed = if spared > 0 {
            format!(" {spared} came into use meanwhile, and stayed.")
        } else {
            String::new()
        };
        if trashed.is_empty() {
            return Ok(Report { text: format!("Nothing was deleted.{stayed}"), ..report });
        }
        report.text = format!("Moved {which} to the trash. /undo takes that back.{stayed}");
        report.change =
            Some(Change { description: format!("the deletion of {which}"), reversals: Vec::new(), trashed });
        Ok(report)
    }

    /// With nothing done here to take back, `/undo` offers the latest entry of the trash.
    pub(super) fn plan_undo(&self, reader: Reader) -> Result<Outcome> {
        let entry = cleanup::trash(reader.home())?.into_iter().next().ok_or_else(|| {
            Error::new(ErrorKind::NotFound, "there is nothing to undo")
                .because("nothing was changed since petasos started, and the trash is empty")
                .with_hint("to take back a turn, use /undo in Hermes")
        })?;
        entry.problem.clone().map_or(Ok(()), Err)?;
        let when = format::moment(entry.deleted_at, &self.setup.clock);
        let description = format!("the {} at {when} of {}", entry.action, wording::trash_contents(&entry));
        Ok(Outcome::Ask(
            Change { description, reversals: Vec::new(), trashed: vec![(reader, entry.id)] }.into(),
        ))
    }

    pub(super) fn revert(&mut self, change: Change) -> Result<Outcome> {
        let mut report = Report::from(format!("Took back {}.", change.description));
        change.reversals.iter().try_for_each(|(reader, reversal)| reversal.revert(&self.writer(reader)))?;
        for (reader, id) in &change.trashed {
            let restored = match cleanup::undo(&self.writer(reader), Some(id), self.progress) {
                // It was brought back or emptied elsewhere, and must not block the undos before it.
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    (report.text, report.warnings) =
                        ("That deletion is no longer listed here.".into(), vec![error]);
                    continue;
                }
                restored => restored?,
            };
            report.warnings.extend(restored.warnings);
            if let Some(error) = restored.stopped.or(restored.kept.into_iter().next()) {
                report.text = format!(
                    "Brought back {}.",
                    format::counted(restored.restored.len() as u64, "conversation")
                );
                report.stopped = Some(error);
            }
        }
        Ok(Outcome::Changed(Report { reverted: Some(change), ..report }.into()))
    }

    pub(super) fn plan_optimize(&self, reader: Reader) -> Result<Outcome> {
        let now = cleanup::footprint(&self.stoppable(&reader))?;
        let [size, free, needed] = [now.bytes, now.free_bytes, now.needed_bytes].map(format::bytes);
        let mut text = vec![
            format!(
                "This merges the search indexes and rewrites the store of {size}. It gives back at least {free}, and removes no conversation."
            ),
            format!("It needs {needed} of free space while it works, and Hermes must not be running."),
        ];
        text.extend(now.optimize_storage_bytes.map(|bytes| wording::index_saving(reader.home(), bytes)));
        Ok(Outcome::Ask(Question {
            title: "Optimize the store?".into(),
            text,
            yes: "optimize",
            task: Task::Optimize(reader).into(),
        }))
    }

    pub(super) fn optimize(&mut self, reader: &Reader) -> Result<Report> {
        let done = cleanup::optimize(&self.writer(reader), &self.setup.environment, false, self.progress)?;
        let [before, after] = [done.bytes_before, done.bytes_after].map(format::bytes);
        let more = done
            .optimize_storage_bytes
            .map(|bytes| wording::index_saving(reader.home(), bytes))
            .unwrap_or_default();
        Ok(format!("The store went from {before} to {after}. {more}").into())
    }

    pub(super) fn export(
        &mut self,
        targets: &[Target],
        format: Format,
        path: &Path,
        redact: bool,
    ) -> Result<Report> {
        let (mut report, mut files, mut is_redacted) = (Report::default(), Vec::new(), false);
        for (reader, ids) in by_store(targets) {
            let mut request = ExportRequest::new(Selection::Named(ids), format);
            request.redact |= redact;
            is_redacted = request.redact;
            // A folder that was named may not exist yet.
            if Format::from_path(path).is_none() {
                check_output_path(reader.home(), path)?;
                std::fs::create_dir_all(path)
                    .map_err(|error| Error::io(format!("cannot create {}", path.display()), &error))?;
            }
            let done = export::export(
                &self.stoppable(&reader),
                &self.setup.clock,
                &request,
                Destination::Path(path),
                self.progress,
            );
            let done = done.map_err(|error| {
                if error.kind() == ErrorKind::Conflict { error.with_hint("name another file") } else { error }
            })?;
            files.extend(done.files);
            report.warnings.extend(done.warnings);
            report.stopped = report.stopped.or(done.stopped);
        }
        let keys = if is_redacted { "redacted" } else { "not redacted" };
        report.text = match files.as_slice() {
            [only] => format!("Wrote {}, {keys}.", only.display()),
            _ => format!(
                "Wrote {} in {}, {keys}.",
                format::counted(files.len() as u64, "file"),
                path.display()
            ),
        };
        Ok(report)
    }
}

/// One line of a preview, with all that goes along.
fn describe(doomed: &Doomed, with_profile: bool) -> String {
    let row = &doomed.conversation;
    let subagents = doomed.sessions.iter().filter(|id| !row.segments.contains(id)).count() as u64;
    let facts = [
        with_profile.then(|| format!("in {}", row.profile)),
        row.pinned.then(|| "pinned".to_owned()),
        (row.segments.len() > 1).then(|| format!("all {} segments", row.segments.len())),
        (subagents > 0).then(|| format!("with {}", format::counted(subagents, "subagent"))),
    ];
    let name = format!("{:>9}  {}", format::bytes(doomed.size.bytes), format::quoted(row));
    facts.into_iter().flatten().fold(name, |line, fact| format!("{line}, {fact}"))
}

fn preview(plans: Vec<(Reader, Plan)>, rule: Option<String>) -> Result<Outcome> {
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
        let others =
            if spared.len() > 1 { format!(", and so do {} more", spared.len() - 1) } else { String::new() };
        format!("{} stays, because {}{others}", format::quoted(&first.conversation), first.why)
    });
    if doomed.is_empty() {
        let nothing = Error::new(ErrorKind::NotFound, "there is nothing to delete");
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
    let mut names: Vec<_> = doomed.iter().take(NAMES_SHOWN).map(|it| describe(it, plans.len() > 1)).collect();
    names.extend(
        (doomed.len() > NAMES_SHOWN)
            .then(|| format!("{:>9}  and {} more", "", format::count((doomed.len() - NAMES_SHOWN) as u64))),
    );
    let effect = format!(
        "That frees about {} in the store. The {} stay in the trash for {} days, and /undo brings them back.",
        format::bytes(bytes),
        format::counted(messages, "message"),
        cleanup::KEPT_DAYS
    );
    let title = format!("Delete {}?", format::counted(doomed.len() as u64, "conversation"));
    let text = [rule, Some(names.join("\n")), stays.map(|it| it + "."), left_out, Some(effect)]
        .into_iter()
        .flatten()
        .collect();
    Ok(Outcome::Ask(Question { title, text, yes: "delete", task: Task::Remove(plans).into() }))
}
