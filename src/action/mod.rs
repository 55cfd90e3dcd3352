//! Changes to a store. Each takes a [`Writer`](crate::store::Writer), and checks its facts again inside
//! the transaction that makes the change.

mod branch;
#[doc(hidden)]
pub mod bundle;
pub mod cleanup;
mod flags;
mod guard;
pub mod import;
mod journal_mode;
#[doc(hidden)]
pub mod kept;
pub(crate) mod last_maintenance;
mod link_trial;
pub(crate) mod one_turn_model;
mod relocate;
pub(crate) mod reopen;
mod reversal;
pub(crate) mod session_settings;
pub(crate) mod start;
pub(crate) mod tags;
pub(crate) mod title;

pub use branch::{branch, preview_branch};
pub use flags::{Flag, Flagged, set_flag};
pub use journal_mode::{
    Converted, has_delete_setting, journal_mode_warnings, set_journal_mode, write_delete_setting,
};
pub use relocate::{
    Destination, Moved, NOT_IN_HERMES_BACKUP, NOT_SHARED, local_folder, local_folder as sound_place, relocate,
};
pub(crate) use reopen::reopen;
pub use reversal::Reversal;
pub use start::{remove_unused_session, remove_unused_session as withdraw, start};
pub use title::{preview_title, set_title};
