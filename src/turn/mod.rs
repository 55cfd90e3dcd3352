//! Running one model turn in a conversation, and running Hermes with changed settings.
//!
//! [`run`] blocks until the turn has been answered with its history and saved, or has failed.
//! `docs/scripting.md` gives the rules.

mod agent;
mod claim;
mod client;
mod direct;
mod engine;
mod gateway;
mod preflight;
mod process;
mod record;
mod request;
mod run;
mod usage;

pub use crate::config::Overrides;
pub use crate::hermes::overlay::{Overlay, OverlayPlan};
pub use crate::text_file::read_settings_file;
use claim::{Claim, Place};
use engine::{Account, Deadline, Engine};
pub(crate) use gateway::answer_approval;
pub use request::{
    Approval, Approvals, DirectOptions, EngineChoice, Event, GatewayOptions, HermesOptions, MAX_PROMPT_BYTES,
    Reply, Request, Target,
};
pub(crate) use run::only_kept_target;
pub use run::{Plan, plan, run};
pub use usage::Usage;
