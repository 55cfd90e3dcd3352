//! Storing checked records: several sessions in a transaction, and never one session in two.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem::take;
use std::slice;
use std::time::{Duration, Instant};

use super::record::{Incoming, is_live};
use super::update::{self, Growth};
use super::{Found, Imported, Parsed, check_id};
use crate::action::cleanup::{Arrivals, Origin};
use crate::query::expiry;
use crate::store::incomplete::Rest;
use crate::store::{
    BatchSize, Cell, Cells, Feature, MessageWrites, NewMessage, Record, TableShape, Tags, TitlesTried,
    Transaction, Writer, batch_size, holders, incomplete,
};
use crate::{Error, ErrorKind, OnProgress, Progress, Result, files};

/// Hermes gives up a write after about 16 seconds, so a large session must not hold it up for longer than this.
const LONGEST_HOLD: Duration = Duration::from_secs(5);
/// A cautious speed for inserts, in bytes a second. Half a second of it goes in between two looks at the clock.
const SPEED: u64 = 2 << 20;
/// With the search indexes, a store grows by about this many times the text.
const GROWTH: u64 = 5;

pub(super) fn store_all(
    writer: &Writer,
    parsed: &Parsed,
    report: &mut Imported,
    progress: OnProgress,
) -> Result<()> {
    let (children, mut batches, mut misfits) =
        (parsed.children_by_parent(), BatchSize::new(), BTreeSet::new());
    let size = |found: &Found| found.span.bytes.end - found.span.bytes.start;
    let (total, mut done, mut rest) = (parsed.found.iter().map(size).sum(), 0, parsed.found.as_slice());
    let (mut orphans, mut added, mut titles) = (Vec::new(), Vec::new(), TitlesTried::default());
    while !rest.is_empty() {
        progress(Progress::of("importing", done, total));
        let (batch, bytes) = take_up_to(&mut rest, batches.budget, size);
        done += bytes;
        let sessions = batch.iter().map(|found| parsed.load(found)).collect::<Result<Vec<_>>>()?;
        let hint = "free some disk space, then import again; nothing is imported twice";
        files::require_room(&writer.home().store_path(), 2 * GROWTH * bytes, "to import", hint)?;
        let stored = batches.batch(writer, |transaction, _| {
            let mut step = Step::new(writer, transaction, parsed, &children)?;
            for (found, session) in batch.iter().zip(&sessions) {
                if let Err(error) = check_id(&session.id)
                    && !transaction.has_session(&session.id)?
                {
                    step.tally.refused.push(parsed.locate(found, error));
                    continue;
                }
                let remarks = step.store(found, session, &mut titles)?;
                step.update_marks(session)?;
                step.tally.warnings.extend(remarks.into_iter().map(|remark| parsed.locate(found, remark)));
            }
            step.finish()
        });
        match stored {
            Ok(tally) => {
                report.imported += tally.imported.len() as u64;
                let new = sessions.iter().filter_map(|it| Some((it.id.clone(), it.tagged.clone()?)));
                let new: Vec<_> = new.filter(|(id, _)| tally.imported.contains(id)).collect();
                if !new.is_empty()
                    && let Err(error) = Tags::change(writer.home(), writer.reader().wait_policy(), |all| {
                        new.into_iter().for_each(|(id, tagged)| all.add(id, tagged))
                    })
                {
                    report.warnings.push(error.context("tags and notes were not imported"));
                }
                added.extend(tally.imported);
                report.skipped += tally.skipped;
                report.updated += tally.updated;
                report.messages += tally.messages;
                report.warnings.extend(tally.warnings);
                misfits.extend(tally.arrivals.misfits);
                orphans.extend(tally.orphans);
                tally.refused.into_iter().for_each(|error| report.refuse(error));
            }
            Err(error) if error.kind() == ErrorKind::TooLarge && error.sqlite_code().is_none() => {
                let busy = Error::busy(error.message())
                    .because(error.cause().unwrap_or_default())
                    .with_hint("stop Hermes and its gateway, then import again; nothing is imported twice");
                batch.iter().for_each(|found| report.refuse(parsed.locate(found, busy.clone())));
            }
            Err(error) => return Err(error),
        }
    }
    // First, since only so many warnings are printed.
    report.warnings.splice(..0, expiry::warning(writer, &added, "imported"));
    if !misfits.is_empty() {
        report.warnings.push(
            Error::unsupported("some values were left out")
                .because(format!("this store has no place for {}", Vec::from_iter(misfits).join(", ")))
                .with_hint("keep the file, or import it into the store of a newer Hermes"),
        );
    }
    let ids: HashSet<_> = parsed.found.iter().map(|found| &found.id).collect();
    let is_missing = |parent: &&String| !ids.contains(parent);
    if let count @ 1.. = orphans.iter().filter(is_missing).count() {
        report.warnings.push(
            Error::not_found(format!("the parent of {count} of the sessions is missing"))
                .because("it is in neither the input nor the store, so they stand alone")
                .with_hint("import both files together to link them"),
        );
    }
    Ok(())
}

/// Takes items from the front until `budget` is spent, and at least one. Returns them with their size.
fn take_up_to<'a, T>(items: &mut &'a [T], budget: u64, size: impl Fn(&T) -> u64) -> (&'a [T], u64) {
    let mut bytes = 0;
    let fitting = items.iter().take_while(|item| {
        bytes += size(item);
        bytes <= budget
    });
    let (taken, rest) = items.split_at(fitting.count().max(1).min(items.len()));
    *items = rest;
    (taken, taken.iter().map(size).sum())
}

#[derive(Default)]
struct Tally {
    imported: Vec<String>,
    skipped: u64,
    updated: u64,
    messages: u64,
    refused: Vec<Error>,
    warnings: Vec<Error>,
    arrivals: Arrivals,
    /// The parents that were not there when their child came.
    orphans: Vec<String>,
}

/// One transaction.
struct Step<'a> {
    writer: &'a Writer,
    transaction: &'a Transaction<'a>,
    parsed: &'a Parsed,
    writes: MessageWrites<'a>,
    sessions: TableShape,
    messages: TableShape,
    children: &'a HashMap<&'a str, Vec<&'a Found>>,
    started: Instant,
    tally: Tally,
}

impl<'a> Step<'a> {
    fn new(
        writer: &'a Writer,
        transaction: &'a Transaction<'a>,
        parsed: &'a Parsed,
        children: &'a HashMap<&'a str, Vec<&'a Found>>,
    ) -> Result<Self> {
        Ok(Self {
            writer,
            transaction,
            parsed,
            writes: transaction.messages()?,
            sessions: TableShape::of(transaction, "sessions")?,
            messages: TableShape::of(transaction, "messages")?,
            children,
            started: Instant::now(),
            tally: Tally::default(),
        })
    }

    /// Whether the input has a continuation of `parent`, and the store has none of them.
    fn lacks_continuation(&self, parent: &str) -> Result<bool> {
        let mut is_expected = false;
        for child in self.children.get(parent).into_iter().flatten().filter(|child| child.may_continue_parent)
        {
            if self.transaction.has_session(&child.id)? {
                return Ok(false);
            }
            is_expected = true;
        }
        Ok(is_expected)
    }

    /// A compressed segment is only part of its conversation until the next one is stored too.
    fn update_marks(&self, incoming: &Incoming) -> Result<()> {
        let is_new = self.tally.imported.last() == Some(&incoming.id);
        let is_continued = incoming.session.text("end_reason").is_some_and(|reason| reason == "compression");
        if is_new && is_continued && self.lacks_continuation(&incoming.id)? {
            incomplete::mark(self.transaction, slice::from_ref(&incoming.id), &Rest::NotImported)?;
        }
        match &incoming.parent {
            Some(parent) if incoming.may_continue_parent() => {
                incomplete::clear(self.transaction, slice::from_ref(parent), &Rest::NotImported)
            }
            _ => Ok(()),
        }
    }

    /// Returns what the user should know about this session.
    fn store(&mut self, found: &Found, incoming: &Incoming, titles: &mut TitlesTried) -> Result<Vec<Error>> {
        let (transaction, id) = (self.transaction, &incoming.id);
        let sql = format!(
            "SELECT started_at, (SELECT count(*) FROM messages WHERE session_id = ?1 AND {}) FROM sessions WHERE id = ?1",
            transaction.schema.live()
        );
        if let Some((started_at, live)) = transaction.first(&sql, [id], |row| (row.real(0), row.count(1)))? {
            if self.parsed.updates {
                return self.update(found, incoming).map(|()| Vec::new());
            }
            self.tally.skipped += 1;
            let is_another = started_at.is_some_and(|at| at != incoming.started_at);
            let skipped = Error::conflict(format!(
                "{id} is skipped, because the store has a different or shorter session with that id"
            ));
            let hint = if is_another {
                "delete that one and import again, or import into another home"
            } else {
                "--update adds its new turns"
            };
            return Ok(Vec::from_iter(
                (is_another || live < found.messages.live).then(|| skipped.with_hint(hint)),
            ));
        }
        let mut remarks: Vec<_> = incoming.remarks.iter().map(|text| Error::conflict(*text)).collect();
        let mut session = incoming.session.clone();
        if let Some(parent) = &incoming.parent {
            if transaction.has_session(parent)? {
                session.set("parent_session_id", Cell::text(parent));
            } else {
                self.tally.orphans.push(parent.clone());
            }
        }
        let renamed =
            self.tally
                .arrivals
                .insert(transaction, &self.sessions, Origin::File, session, titles, |_| None)?;
        remarks.extend(renamed);
        for child in self.children.get(id.as_str()).into_iter().flatten() {
            let sql = "UPDATE sessions SET parent_session_id = ? WHERE id = ? AND started_at = ? AND parent_session_id IS NULL";
            transaction.execute(sql, (id, &child.id, child.started_at))?;
        }
        self.store_messages(found, incoming, 0)?;
        self.tally.imported.push(id.clone());
        Ok(remarks)
    }

    fn update(&mut self, found: &Found, incoming: &Incoming) -> Result<()> {
        match Growth::of(self.transaction, self.parsed, found, incoming)? {
            Growth::None => self.tally.skipped += 1,
            Growth::Refused(why) => self.tally.refused.push(self.parsed.locate(found, why)),
            Growth::From(first, revision) => {
                revision.apply(self.transaction, &self.writes)?;
                self.store_messages(found, incoming, first)?;
                update::take_totals(self.transaction, &self.sessions, incoming)?;
                self.tally.updated += 1;
            }
        }
        Ok(())
    }

    /// Those from the place `first` on.
    fn store_messages(&mut self, found: &Found, incoming: &Incoming, first: u64) -> Result<()> {
        let (mut chunk, mut bytes) = (Vec::new(), 0);
        self.parsed.each_message(found, incoming, |place, message| {
            if place >= first {
                bytes += message.bytes() + batch_size::ROW_COST;
                chunk.push(message);
            }
            if bytes >= SPEED / 2 { self.insert(&take(&mut chunk), take(&mut bytes)) } else { Ok(()) }
        })?;
        self.insert(&chunk, bytes)
    }

    fn insert(&mut self, chunk: &[Record], bytes: u64) -> Result<()> {
        self.check_time(Duration::from_secs(bytes / SPEED))?;
        let (has_flag, mut rows) = (self.transaction.schema.has(Feature::InactiveRows), Vec::new());
        for message in chunk {
            // A store that cannot mark them would replay them.
            if has_flag || is_live(message) {
                self.tally.arrivals.note_misfits(&self.messages, message);
                rows.push(NewMessage { cells: self.messages.fit(message), at_nul: None });
            } else {
                self.tally.arrivals.misfits.insert("rewound and summarised messages".into());
            }
        }
        self.tally.messages += rows.len() as u64;
        self.writes.insert_all(&rows)
    }

    /// Gives up if the user has, or if work that lasts for `expected` would hold up a Hermes for too long.
    fn check_time(&self, expected: Duration) -> Result<()> {
        let reader = self.writer.reader();
        reader.wait_policy().cancel.check()?;
        let is_late = self.started.elapsed() + expected > LONGEST_HOLD;
        let holders = reader.location().filter(|_| is_late).map(|store| holders::here(&store));
        match holders.filter(|holders| !holders.is_free()) {
            // Not a busy error, which would only have the transaction tried again.
            Some(holders) => {
                Err(Error::new(ErrorKind::TooLarge, "it takes too long to import while the store is in use")
                    .because(holders))
            }
            None => Ok(()),
        }
    }

    fn finish(self) -> Result<Tally> {
        self.tally.arrivals.annotations.attach(self.transaction).map(|()| self.tally)
    }
}
