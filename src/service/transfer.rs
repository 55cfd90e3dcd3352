//! Work between two sources that may be on different machines: a move, and a keep of another machine's conversations.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::time::Duration;

use super::{Call, Choice, Event, Removing, Service, Source, actions, questions};
use crate::action::bundle::Packing;
use crate::action::cleanup::{Disposal, Plan, Reach, Removal};
use crate::action::kept::{Kept, Original, Which};
use crate::{Error, ErrorKind, NextStep, Progress, Result, files};

/// About this much of a pull is sent and stored at a time, so one that is stopped loses little.
const BATCH_BYTES: u64 = 16 << 20;
const SPARE_BYTES: u64 = 64 << 20;

impl Service {
    /// A dry run changes nothing, and any other first finishes interrupted work.
    pub fn plan_move(
        &self,
        from: &Source,
        names: Vec<String>,
        to: &Source,
        is_dry_run: bool,
        call: &mut Call,
    ) -> Result<Plan> {
        to.backend(<actions::Unpack as actions::Action>::NEEDS)?;
        let choice = match from.host == to.host {
            true => Choice::Move { names, to: to.id.clone() },
            false => Choice::Delete { names, reach: Reach::Conversation, wait: Duration::ZERO, force: false },
        };
        let plan = if is_dry_run {
            from.ask(questions::PlanRemoval { choice }, call)
        } else {
            self.plan_removal(from, choice, call)
        }?;
        Removing::Move.refusal(&plan.spared).map_or(Ok(plan), Err)
    }

    /// The originals go to the trash only once `to` has checked its copies. A move that was cut short can be run again.
    pub fn move_to(&self, from: &Source, plan: Plan, to: &Source, call: &mut Call) -> Result<Removal> {
        if from.host == to.host {
            return self.act(from, actions::Move { plan, to: to.id.clone() }, call);
        }
        let (families, mut warnings): (Vec<_>, _) =
            (plan.doomed.iter().map(|it| it.sessions.clone()).collect(), Vec::new());
        for packing in [Packing::Store, Packing::Kept] {
            let copied = self.copy(from, families.clone(), packing, to, Vec::new(), call);
            warnings.extend(copied.map(|it| it.warnings).map_err(|error| {
                error.after_a_change("the move has stopped, and the originals stay where they are")
            })?);
        }
        let mut removal =
            self.act(from, actions::Remove { plan, disposal: Disposal::InTrash }, call).map_err(|error| {
                error.after_a_change(format!(
                    "{} has a verified copy, but an error occurred while removing the originals",
                    to.in_words()
                ))
            })?;
        // Two machines can reach one store by ways that neither can see, and then the copy was the original.
        let copies = to.ask(questions::FindAll { names: families.concat() }, call);
        if let (Err(ErrorKind::NotFound), Some(name)) =
            (copies.map_err(|error| error.kind()), &removal.trash_id)
        {
            let same =
                Error::usage("both hosts have the same store").with_hint("name another profile or machine");
            let undone = self
                .act(from, actions::Undo { name: Some(name.clone()) }, call)
                .and_then(|it| it.stopped.map_or(Ok(()), Err));
            return Err(undone.map_or_else(
                |error| error.context(format!("{same}, and the conversations are in the trash as {name}")),
                |()| same.clone(),
            ));
        }
        removal.warnings.extend(warnings);
        Ok(Removal {
            stopped: removal.stopped.clone().or(Removing::Original.refusal(&removal.spared)),
            ..removal
        })
    }

    /// Keeps copies of conversations of `from` in the kept store of `to`. It only reads `from`.
    pub fn pull(
        &self,
        from: &Source,
        which: Which,
        to: &Source,
        is_dry_run: bool,
        call: &mut Call,
    ) -> Result<Kept> {
        let (wanted, planned) =
            to.ask(questions::PlanPull { originals: from.ask(questions::Inventory { which }, call)? }, call)?;
        if is_dry_run {
            return Ok(planned);
        }
        let (mut done, mut bytes) = (Kept { added: 0, updated: 0, ..planned }, 0_u64);
        let has_room = |last: &Original, _: &Original| {
            bytes = bytes.saturating_add(last.bytes);
            let has_room = bytes < BATCH_BYTES;
            bytes = if has_room { bytes } else { 0 };
            has_room
        };
        for batch in wanted.chunk_by(has_room) {
            (call.tell)(Event::Progress(Progress::of(
                "keeping conversations",
                done.added + done.updated,
                wanted.len() as u64,
            )));
            let tell = &mut call.tell;
            let quiet = &mut Call::new(call.cancel.clone(), |event| {
                if !matches!(event, Event::Progress(_)) {
                    tell(event);
                }
            });
            let families = batch.iter().map(Original::ids).collect();
            match self.copy(from, families, Packing::Either, to, batch.to_vec(), quiet) {
                Ok(Copied { sent, warnings }) => {
                    // The host may have deleted some since it listed them.
                    let (came, gone): (Vec<_>, Vec<_>) =
                        batch.iter().partition(|it| it.ids().iter().any(|id| sent.contains(id)));
                    let new = came.iter().filter(|it| it.is_new).count();
                    done.added += new as u64;
                    done.updated += (came.len() - new).saturating_sub(warnings.len()) as u64;
                    done.warnings.extend(warnings);
                    done.warnings.extend(gone.iter().filter_map(|it| it.ids().pop()).map(|id| {
                        Error::not_found(format!("{id} was deleted on the host before it could be copied"))
                    }));
                }
                Err(error) if done.added + done.updated == 0 => return Err(error),
                Err(error) => return Ok(Kept { stopped: Some(error), ..done }),
            }
        }
        Ok(done)
    }

    fn copy(
        &self,
        from: &Source,
        families: Vec<Vec<String>>,
        packing: Packing,
        to: &Source,
        originals: Vec<Original>,
        call: &mut Call,
    ) -> Result<Copied> {
        let failure = |error| Error::io("cannot write a temporary file", &error);
        let (mut spool, asked) = (Spool(tempfile::tempfile().map_err(failure)?), families.concat());
        let packed = from.ask(
            questions::Pack { families, from: packing },
            &mut Call { output: Some(&mut spool), ..Call::new(call.cancel.clone(), &mut call.tell) },
        )?;
        let sent: HashSet<_> = packed.families.iter().flatten().cloned().collect();
        if sent.is_empty() {
            return Ok(Copied { sent, warnings: Vec::new() });
        } else if !sent.iter().all(|id| asked.contains(id)) {
            return Err(from.wrong_answer());
        }
        spool.0.rewind().map_err(failure)?;
        self.act(
            to,
            actions::Unpack { packed, originals },
            &mut Call { input: Some(Box::new(spool.0)), ..Call::new(call.cancel.clone(), &mut call.tell) },
        )
        .map(|warnings| Copied { sent, warnings })
    }
}

struct Copied {
    /// The ids of the sessions that the source still had.
    sent: HashSet<String>,
    warnings: Vec<Error>,
}

/// A host that sends without end must not fill the disk.
struct Spool(File);

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        files::require_room(&std::env::temp_dir(), SPARE_BYTES, "for the copy", NextStep::FreeSpace)
            .map_err(io::Error::other)?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
