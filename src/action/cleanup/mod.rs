//! Removing conversations, bringing them back, and giving their room to the disk.
//!
//! A removal is first a [`Plan`], which only reads and can be shown, and then a call of [`remove`].
//! `docs/cleanup.md` describes the trash, and the order of steps that makes a crash harmless.

pub(crate) mod arrival;
pub(crate) mod both_copies;
pub(crate) mod both_trashes;
mod bring_back;
mod copy_in;
mod copy_out;
pub(crate) mod dependents;
mod links;
mod move_to;
mod optimize;
mod plan;
mod presence;
mod put_back;
mod remove;
mod settle;
pub(crate) mod side_files;
mod trash;
mod trash_db;
mod undo;
mod unit_states;

pub use self::{Disposal as Keep, SkipReason as Why, Skipped as Spared, ToDelete as Doomed};
pub use crate::query::selection::LeftOut;
pub(crate) use arrival::{Arrivals, Origin};
pub(crate) use bring_back::{bring_back, plan_bring_back};
pub(crate) use copy_in::{Incoming, copy_in};
pub(crate) use dependents::Dependents;
use links::Link;
pub use move_to::{check_move, move_to};
pub(crate) use move_to::{check_sessions, copy_and_check};
pub use optimize::{Footprint, Optimized, footprint, optimize};
pub use plan::{Plan, PruneRequest, Reach, SkipReason, Skipped, ToDelete, plan_delete, plan_prune};
use presence::{Presence, Rows};
use put_back::Restorer;
pub use put_back::{Restored, Returned};
pub(crate) use remove::label;
pub use remove::{Disposal, Removal, remove};
pub(crate) use settle::{TrashHold, settle_if_possible, unmarked_halves};
pub use settle::{settle, why_incomplete};
pub use trash::{KEPT_DAYS, TrashEntry, trash, trash_entries, trash_entry};
use trash::{ROWS_FILE, Summary, Trash};
pub(crate) use trash_db::examine as examine_entry;
use trash_db::{KEY, MESSAGES, OURS, READ_ON, State, TrashDb, Unit};
pub use undo::{empty_trash, undo};
