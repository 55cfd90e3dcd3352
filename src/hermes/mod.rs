//! The Hermes program: finding it, and aiming it at one store.

pub(crate) mod ask;
mod launch;
mod options;
pub(crate) mod overlay;
mod prepare;
mod resume;
pub(crate) mod root_link;
mod wal_trial;

pub use crate::install::Program;
pub(crate) use ask::{Answer, LONGEST_ANSWER};
pub use launch::{Folder, Launch};
pub(crate) use launch::{naming_option, option_meant};
pub(crate) use options::takes_option;
pub(crate) use prepare::secure_pins;
pub use prepare::{prepare, run_and_close};
pub use resume::Resume;
pub use wal_trial::check_wal_support;
pub(crate) use wal_trial::tolerated_fault;
