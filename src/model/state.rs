//! Whether a conversation is running, and how its last turn ended.

use serde::{Deserialize, Serialize};

/// How a turn or a cron run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    Ok,
    Failed,
}

/// What is known of a conversation that is running.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Live {
    /// A turn is under way. Otherwise a chat has it open, and waits for its user.
    pub working: bool,
    /// Hermes leaves no sure sign before 0.20, nor of a first turn before 0.22. It is open, was active in the last ten
    /// minutes, and some process has the store open.
    pub guessed: bool,
    /// Such as `cli`, `telegram` or `cron`.
    pub surface: String,
    pub pid: Option<u32>,
    /// What it is doing, such as `terminal: cargo test`.
    pub step: Option<String>,
    /// When that step, or the wait, began.
    pub since: Option<f64>,
}
