//! Removing conversations, bringing them back, and giving their room to the disk.
//!
//! A removal is first a [`Plan`], which only reads and can be shown, and then a call of [`remove`].
//! `docs/cleanup.md` describes the trash, and the order of steps that makes a crash harmless.

pub(crate) mod arrival;
pub(crate) mod dependents;
pub(crate) mod family;
mod links;
mod optimize;
pub(crate) mod pace;
mod plan;
mod presence;
pub(crate) mod record;
mod remove;
mod restore;
mod settle;
mod side_files;
mod trash;
mod undo;
mod vault;
mod whereabouts;

pub use family::LeftOut;
pub use optimize::{Footprint, Optimized, footprint, optimize};
pub use plan::{Doomed, Plan, PruneRequest, Reach, Spared, Why, plan_delete, plan_prune};
pub use remove::{Keep, Removal, remove};
pub use restore::{Restored, Returned};
pub(crate) use settle::{TrashHold, settle_if_possible, unmarked_halves};
pub use settle::{settle, why_incomplete};
pub use trash::{KEPT_DAYS, TrashEntry, trash, trash_entries, trash_entry};
pub use undo::{empty_trash, undo};
pub(crate) use vault::examine as examine_entry;
