//! Running one model turn in a conversation, and running Hermes with changed settings.
//!
//! [`run`] blocks until the turn has been answered with its history and saved, or has failed.
//! `docs/scripting.md` gives the rules.

mod agent;
mod claim;
mod direct;
mod engine;
mod preflight;
mod request;
mod run;
mod usage;

pub use crate::config::Overrides;
pub use crate::hermes::overlay::{Overlay, OverlayPlan};
pub use crate::text_file::read_settings_file;
use claim::{Claim, Place};
use engine::{Account, Deadline, Engine};
pub use request::{
    DirectOptions, EngineChoice, Event, HermesOptions, MAX_PROMPT_BYTES, Reply, Request, Target,
};
pub(crate) use run::only_kept_target;
pub use run::{Plan, plan, run};
pub use usage::Usage;
