//! Delete, prune and move, from the choice of conversations to the words for one that stays.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::action::cleanup::{
    self, Disposal, Plan, PruneRequest, Reach, Removal, SkipReason, Skipped, both_copies,
};
use crate::export::{Destination, Exported, Selection};
use crate::model::{Running, SourceId};
use crate::service::actions::ExportAndDelete;
use crate::store::{Reader, Writer};
use crate::{Error, ErrorKind, OnProgress, Result, export};

/// Which conversations are to leave their source.
#[derive(Clone, Serialize, Deserialize)]
pub enum Choice {
    /// `wait` is the longest wait for one that is running.
    Delete {
        names: Vec<String>,
        reach: Reach,
        wait: Duration,
        /// Recent activity alone does not spare it.
        force: bool,
    },
    Prune(Box<PruneRequest>),
    /// It is refused unless all of them can go.
    Move {
        names: Vec<String>,
        to: SourceId,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Removing {
    Delete,
    Move,
    /// What is left of a move once the copy is made.
    Original,
}

impl Removing {
    /// The error for the first of the named conversations that stays.
    pub fn refusal(self, skipped: &[Skipped]) -> Option<Error> {
        let Skipped { conversation: row, why } = skipped.first()?;
        let verb = match self {
            Self::Delete => "delete",
            Self::Move => "move",
            Self::Original => "delete the original of",
        };
        let name = if row.label().is_empty() {
            row.id.clone()
        } else {
            format!("“{:.100}” ({})", row.label(), row.id)
        };
        let error = |kind| Error::new(kind, format!("cannot {verb} {name}"));
        let guarded = "it has gateway records that only Hermes can delete";
        Some(match why {
            SkipReason::Guarded { command } if self == Self::Move => error(ErrorKind::Unsupported)
                .because(format!("{guarded}, and nothing was copied"))
                .with_hint(format!("copy it with `petasos export` and `import`; only then run `{command}`")),
            SkipReason::Guarded { command } => {
                error(ErrorKind::Unsupported).because(guarded).with_hint(format!("run `{command}`"))
            }
            SkipReason::Running(Running::RecentlyActive) if self == Self::Delete => error(ErrorKind::Busy)
                .because(why)
                .with_hint("end it in Hermes, or if no Hermes has it open, add --force"),
            SkipReason::Running(_) if self == Self::Delete => {
                error(ErrorKind::Busy).because(why).with_hint(hint!["end it in Hermes", WaitLonger])
            }
            SkipReason::Running(_) => {
                error(ErrorKind::Busy).because(why).with_hint("end it in Hermes, then move it again")
            }
            SkipReason::Unsettled => {
                error(ErrorKind::Incomplete).because(why).with_hint(hint!["run ", Doctor])
            }
            _ => error(ErrorKind::Busy).because(why).with_hint("check the conversation, and then try again"),
        })
    }
}

fn other_profile(reader: &Reader, id: &SourceId) -> Result<Reader> {
    let home = reader.home().profiles()?.into_iter().find(|home| SourceId::of(home) == *id);
    let refusal =
        || Error::unsupported("conversations can be moved only to another profile of the same Hermes");
    home.map(|home| reader.of_home(home)).ok_or_else(refusal)
}

/// What cannot be settled is tried again by the removal, which warns of it.
pub(super) fn settle(writer: &Writer, choice: &Choice, progress: OnProgress) -> Result<()> {
    cleanup::settle(&writer.kept(), &[], progress)?;
    match choice {
        Choice::Delete { names, .. } => cleanup::settle(writer, names, progress),
        Choice::Prune(_) => cleanup::settle(writer, &[], progress),
        Choice::Move { names, to } => cleanup::settle(writer, names, progress).and_then(|_| {
            cleanup::settle(&super::writer(&other_profile(writer.reader(), to)?), names, progress)
        }),
    }
    .map(drop)
}

pub(super) fn plan(reader: &Reader, choice: Choice, progress: OnProgress) -> Result<Plan> {
    let started = Instant::now();
    match choice {
        Choice::Prune(request) => both_copies::plan_prune(reader, &request, progress),
        Choice::Delete { names, reach, wait, force } => loop {
            let plan = both_copies::plan_delete(reader, &names, reach, force)?;
            if started.elapsed() >= wait
                || !plan.spared.iter().any(|it| matches!(it.why, SkipReason::Running(_)))
            {
                break Ok(plan);
            }
            std::thread::sleep(Duration::from_millis(150));
        },
        Choice::Move { names, to } => {
            let plan = both_copies::plan_delete(reader, &names, Reach::Conversation, false)?;
            Removing::Move.refusal(&plan.spared).map_or(Ok(()), Err)?;
            both_copies::check_move(reader, &other_profile(reader, &to)?, &plan).map(|()| plan)
        }
    }
}

pub(super) fn move_to(from: &Writer, plan: &Plan, to: &SourceId, progress: OnProgress) -> Result<Removal> {
    let moved =
        both_copies::move_to(from, &super::writer(&other_profile(from.reader(), to)?), plan, progress)?;
    Ok(Removal { stopped: moved.stopped.clone().or(Removing::Original.refusal(&moved.spared)), ..moved })
}

pub(super) fn export_and_delete(
    writer: &Writer,
    ExportAndDelete { mut request, path }: ExportAndDelete,
    progress: OnProgress,
) -> Result<(Exported, Option<Result<Removal>>)> {
    request.with_subagents = true;
    let Selection::Named(names) = &request.selection else {
        return Err(Error::usage("only conversations that are named can be deleted after their export"));
    };
    let (reader, reach) =
        (writer.reader(), if request.join_segments { Reach::Conversation } else { Reach::Segment });
    cleanup::settle(writer, names, progress)?;
    // Planned first, so that a message which comes during the export spares the conversation.
    let plan = both_copies::plan_delete(reader, names, reach, false)?;
    let reader = &reader.with_kept();
    export::check_covers(reader, &request, &plan)?;
    let exported = export::export(reader, &reader.clock, &request, Destination::Path(&path), progress)?;
    let checked = match exported.files.as_slice() {
        [] => Err(Error::unsupported("the export went to no file that could be checked")),
        files => files.iter().try_for_each(|file| export::verify(file)),
    };
    let removal = exported.stopped.is_none().then(|| {
        checked.map_err(|error| error.context("nothing is deleted"))?;
        let removal = both_copies::remove(writer, &plan, Disposal::InTrash, progress)?;
        Ok(Removal {
            stopped: Removing::Delete.refusal(&removal.spared).or(removal.stopped.clone()),
            ..removal
        })
    });
    Ok((exported, removal))
}
