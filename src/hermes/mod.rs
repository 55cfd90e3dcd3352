//! The Hermes program: finding it, and aiming it at one store.

mod launch;
mod program;
mod resume;
mod wal_trial;

pub(crate) use launch::option_meant;
pub use launch::{Folder, Launch};
pub use program::Program;
pub use resume::Resume;
pub use wal_trial::check_wal_support;
pub(crate) use wal_trial::tolerated_fault;
