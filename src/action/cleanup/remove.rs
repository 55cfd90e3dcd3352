//! Carrying out a plan, in batches. Each is durable in the trash before the store commits it.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs;

use serde::{Deserialize, Serialize};

use super::plan::{Judge, Plan, Skipped, ToDelete};
use super::{State, Summary, Trash, TrashDb, Unit, copy_out, dependents, settle, side_files, undo};
use crate::model::Conversation;
use crate::query::Size;
use crate::store::incomplete::Rest;
use crate::store::{
    Annotations, BatchSize, Cells, Feature, ORDERS_BY_TRIGGER_FROM, ROW_COST, ReadTransaction, Transaction,
    Writer, batch_size, incomplete,
};
use crate::{Error, ErrorKind, OnPath, OnProgress, Progress, Result, files};

/// Whether what is removed can be brought back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Disposal {
    InTrash,
    Nothing,
}

/// What [`remove`] did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Removal {
    pub conversations: u64,
    #[serde(flatten)]
    pub size: Size,
    /// What [`undo`](super::undo) takes. `None` if nothing went into the trash.
    pub trash_id: Option<String>,
    /// Those of the plan, and those that woke up since.
    pub spared: Vec<Skipped>,
    pub warnings: Vec<Error>,
    /// Why the work ended early. The counts say what was done until then.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub stopped: Option<Error>,
}

/// Removes what `plan` names and is still fit to go. An error means that nothing was removed.
pub fn remove(writer: &Writer, plan: &Plan, disposal: Disposal, progress: OnProgress) -> Result<Removal> {
    if plan.keeps_first() {
        return Err(Error::usage("`remove` cannot carry out a plan that makes kept copies"));
    }
    remove_into(writer, plan, disposal, None, progress)
}

/// With a `shared_entry`, the entry in the trash gets that id, and notes what the two hold together.
pub(super) fn remove_into(
    writer: &Writer,
    plan: &Plan,
    disposal: Disposal,
    shared_entry: Option<(String, (u64, Size))>,
    progress: OnProgress,
) -> Result<Removal> {
    let removal = Removal { spared: plan.spared.clone(), ..Removal::default() };
    let mut job = Job { writer, plan, trash_db: None, rest: Rest::Deleted, next: 0, begun: 0, removal };
    if plan.doomed.is_empty() {
        return Ok(job.removal);
    }
    writer.check_may_write()?;
    let outcome = match disposal {
        Disposal::InTrash => job.run_with_trash(shared_entry, progress),
        Disposal::Nothing => job.run_without_trash(progress),
    };
    let untouched =
        job.removal.size.messages + job.removal.conversations == 0 && job.removal.trash_id.is_none();
    match outcome {
        Err(error) if untouched && (job.begun == 0 || disposal == Disposal::InTrash) => return Err(error),
        outcome => job.removal.stopped = outcome.err(),
    }
    if job.begun > 0 && disposal == Disposal::Nothing {
        job.warn_of_half(job.next);
    }
    Ok(job.removal)
}

struct Job<'a> {
    writer: &'a Writer,
    plan: &'a Plan,
    trash_db: Option<TrashDb>,
    /// What the store is told about a conversation that takes several transactions.
    rest: Rest,
    /// The conversation whose turn it is, and how many of its messages are gone.
    next: usize,
    begun: u64,
    removal: Removal,
}

/// What one committed batch did.
#[derive(Default)]
struct Batch {
    /// The conversations that are gone, by their place in the plan, each with its number of messages.
    removed: Vec<(usize, u64)>,
    spared: Vec<(usize, Skipped)>,
    next: usize,
    begun: u64,
}

impl Job<'_> {
    fn run_with_trash(
        &mut self,
        shared_entry: Option<(String, (u64, Size))>,
        progress: OnProgress,
    ) -> Result<()> {
        let (writer, stored) = (self.writer, self.plan.size.stored_bytes);
        let trash = Trash::lock(writer)?;
        self.removal.warnings = settle::settle_others(writer, &trash, None, progress)?;
        self.removal.warnings.extend(undo::remove_expired(writer, &trash)?);
        let hint =
            "free some disk space, run `petasos trash empty`, remove less at a time, or pass --no-trash";
        let needed = stored + stored / 4 + batch_size::wal_room(stored);
        files::require_room(&trash.folder, needed, "for the trash", hint)?;
        let action = if self.plan.rule.filter.is_some() { "prune" } else { "delete" };
        let labels =
            self.plan.doomed.iter().take(Summary::LABELS).map(|it| label(&it.conversation)).collect();
        let (id, together) = shared_entry.unzip();
        let summary = Summary { action: action.into(), labels, together, ..Summary::default() };
        let id = trash.begin(writer, id, summary)?;
        self.trash_db = Some(TrashDb::open(&trash.folder.join(&id))?);
        self.rest = Rest::InTrash { entry: id.clone(), shift: 0 };
        let outcome = self.run(progress);
        self.trash_db = None;
        let settled = settle::settle_own(writer, &trash, &id, progress);
        self.removal.trash_id = trash.folder.join(&id).exists().then(|| id.clone());
        if let Err(error) = &settled {
            let warning = error.clone().context("part of a conversation may be only in the trash");
            self.removal.warnings.push(warning.with_hint(format!(
                "nothing is lost: `petasos undo {id}` puts it back, and so does the next action"
            )));
        }
        outcome.and(settled)
    }

    fn run_without_trash(&mut self, progress: OnProgress) -> Result<()> {
        let ids: Vec<_> = self.plan.doomed.iter().map(|target| target.conversation.id.clone()).collect();
        self.removal.warnings = settle::settle(self.writer, &ids, progress)?;
        self.run(progress)
    }

    fn run(&mut self, progress: OnProgress) -> Result<()> {
        let (mut batches, plan) = (BatchSize::new(), self.plan);
        let rows = |size: &Size| size.sessions + size.messages;
        while self.next < plan.doomed.len() {
            let passed: u64 = plan.doomed[..self.next].iter().map(|target| rows(&target.size)).sum();
            progress(Progress::of("deleting", passed + self.begun, rows(&plan.size)));
            let batch = batches.batch(self.writer, |transaction, budget| match &self.trash_db {
                Some(trash_db) => trash_db.durably(|| self.remove_some(transaction, budget)),
                None => self.remove_some(transaction, budget),
            })?;
            self.conclude(batch)?;
        }
        Ok(())
    }

    fn remove_some(&self, transaction: &Transaction, mut budget: u64) -> Result<Batch> {
        let judge = Judge::new(transaction, &self.plan.rule, transaction.now)?;
        let writes = transaction.messages()?;
        let (annotations, full_budget) = (Annotations::read(transaction), budget);
        let mut batch = Batch { next: self.next, begun: self.begun, ..Batch::default() };
        let mut message_ids = Vec::new();
        while let Some(target) = self.plan.doomed.get(batch.next).filter(|_| budget > 0) {
            // Only what is too large for any batch is split.
            if cost(&target.size) > budget && budget < full_budget {
                break;
            }
            if let Some(why) = judge.recheck(target, batch.begun > 0)? {
                batch.spared.push((batch.next, Skipped { conversation: target.conversation.clone(), why }));
                (batch.next, batch.begun) = (batch.next + 1, 0);
                budget = budget.saturating_sub(ROW_COST);
                continue;
            }
            let (ids, is_last) = next_messages(transaction, &judge, target, &mut budget)?;
            if let Some(trash_db) = &self.trash_db {
                let state = if is_last && batch.begun == 0 { State::Copied } else { State::Split };
                let (id, label) = (target.id().to_owned(), label(&target.conversation));
                let unit = Unit { number: batch.next as i64, id, label, state, shift: 0 };
                trash_db.put(&unit)?;
                trash_db.keep(unit.number, "messages", &copy_out::messages(transaction, &ids)?)?;
                if is_last || batch.begun == 0 {
                    let rest = (&judge.dependents, &annotations);
                    copy_out::sessions(transaction, trash_db, unit.number, &target.sessions, rest, is_last)?;
                    trash_db.keep_files(unit.number, &target.files)?;
                }
            }
            if !is_last {
                // Each time, since the store may have been replaced between two transactions.
                incomplete::mark(transaction, &target.sessions, &self.rest)?;
            }
            batch.begun += ids.len() as u64;
            message_ids.extend(ids);
            if is_last {
                batch.removed.push((batch.next, batch.begun));
                (batch.next, batch.begun) = (batch.next + 1, 0);
            }
        }
        // Messages go first: the triggers of newer stores look up a message's session.
        writes.delete_all(&message_ids)?;
        for id in batch.removed.iter().flat_map(|(place, _)| &self.plan.doomed[*place].sessions) {
            dependents::delete_session(transaction, id)?;
        }
        Ok(batch)
    }

    /// Counts a batch that has committed, and removes the files and pins of what it took.
    fn conclude(&mut self, batch: Batch) -> Result<()> {
        for (place, spared) in batch.spared {
            if place == self.next && self.begun > 0 && self.trash_db.is_none() {
                self.warn_of_half(place);
            }
            self.removal.spared.push(spared);
        }
        (self.next, self.begun) = (batch.next, batch.begun);
        let (home, mut names, mut ids) = (self.writer.home(), Vec::new(), HashSet::new());
        for (place, messages) in &batch.removed {
            let target = &self.plan.doomed[*place];
            self.removal.conversations += 1;
            self.removal.size += Size { messages: *messages, ..target.size };
            names.extend(target.files.iter().cloned());
            ids.extend(&target.sessions);
        }
        let folder = home.side_files();
        let moved = match &self.trash_db {
            Some(trash_db) => side_files::move_all(&names, &folder, &trash_db.files_folder()),
            None => names.iter().map(|name| folder.join(name)).try_for_each(|path| {
                files::if_present(fs::remove_file(&path)).on_path("remove", &path).map(drop)
            }),
        };
        self.removal.warnings.extend(moved.err().map(|error| error.context("some side files remain")));
        if let Some(trash_db) = &self.trash_db {
            trash_db.mark(batch.removed.iter().map(|(place, _)| *place as i64), State::Removed)?;
        }
        Annotations::forget(self.writer, &ids)
    }

    fn warn_of_half(&mut self, place: usize) {
        let id = &self.plan.doomed[place].conversation.id;
        self.removal.size.messages += self.begun;
        let cause =
            format!("the delete stopped after {} of its messages were permanently removed", self.begun);
        let warning = Error::new(ErrorKind::Incomplete, format!("{id} is partly deleted")).because(cause);
        self.removal.warnings.push(warning.with_hint("delete it again to remove the rest"));
    }
}

/// What the trash calls a conversation.
pub(crate) fn label(row: &Conversation) -> String {
    if row.label().is_empty() { &row.id } else { row.label() }.to_owned()
}

fn cost(size: &Size) -> u64 {
    size.stored_bytes + (size.sessions + size.messages) * ROW_COST
}

/// The ids of as many of the conversation's messages as `budget` pays for, and whether they are the last.
fn next_messages(
    db: &ReadTransaction,
    judge: &Judge,
    target: &ToDelete,
    budget: &mut u64,
) -> Result<(Vec<i64>, bool)> {
    // What Hermes would replay goes last. But where removing the first copy of a turn makes a trigger
    // renumber its later copies, only the newest first keeps each row as it was until its turn.
    let renumbers = db.schema.has(Feature::DisplayOrder) && db.version()? >= Some(ORDERS_BY_TRIGGER_FROM);
    let live = if renumbers { "1" } else { db.schema.live() };
    let (list, mut rows) = (format!("SELECT {live}, id FROM messages WHERE session_id = ?"), Vec::new());
    for id in &target.sessions {
        rows.extend(db.all(&list, [id], |row| (row.flag(0), Reverse(row.integer(1).unwrap_or(0))))?);
    }
    // It has more rows than were planned if the other half of an interrupted delete has come back since.
    if cost(&target.size) <= *budget && rows.len() as u64 <= target.size.messages {
        *budget -= cost(&target.size);
        return Ok((rows.into_iter().map(|(_, Reverse(id))| id).collect(), true));
    }
    rows.sort_unstable();
    let measure = format!("SELECT {} FROM messages WHERE id = ?", judge.scale.message);
    let mut ids = Vec::new();
    for (_, Reverse(id)) in &rows {
        if *budget == 0 {
            return Ok((ids, false));
        }
        *budget = budget.saturating_sub(db.count(&measure, [id])? + ROW_COST);
        ids.push(*id);
    }
    *budget = 0;
    Ok((ids, true))
}
