//! Hermes' list of the chats that are open now. From 0.21 each owns its session, and a second Hermes is refused.

use std::fs;

use serde_json::Value;

use crate::Home;
use crate::model::Running;
use crate::platform::processes;

/// The chat that has one of these sessions open. An entry outlives a Hermes that was killed, so its
/// process is looked for. A list that cannot be read names nobody, and Hermes itself then refuses to start.
pub(crate) fn owner(home: &Home, segments: &[String]) -> Option<Running> {
    let list = fs::read(home.path().join("runtime/active_sessions.json")).ok()?;
    let list: Value = serde_json::from_slice(&list).ok()?;
    let is_ours = |entry: &&Value| segments.iter().any(|id| entry["session_id"] == **id);
    list["entries"].as_array()?.iter().filter(is_ours).find_map(|entry| {
        let pid = entry["pid"].as_u64()?.try_into().ok()?;
        let surface = entry["surface"].as_str().unwrap_or("unknown").chars().take(40).collect();
        processes::is_alive_since(pid, entry["process_start_time"].as_f64())
            .then_some(Running::OpenChat { pid, surface })
    })
}
