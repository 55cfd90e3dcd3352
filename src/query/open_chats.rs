//! Hermes' list of the chats that are open now. From 0.21 each owns its session, and a second Hermes is refused.

use std::fs;

use serde_json::Value;

use crate::Home;
use crate::model::Running;
use crate::platform::processes;

pub(super) struct OpenChat {
    pub(super) session: String,
    pub(super) pid: u32,
    pub(super) surface: String,
}

/// An entry outlives a Hermes that was killed, so its process is looked for. A list that cannot be read names
/// nobody, and Hermes itself then refuses to start.
pub(super) fn all(home: &Home) -> Vec<OpenChat> {
    let list: Value = fs::read(home.open_chats_path())
        .ok()
        .and_then(|list| serde_json::from_slice(&list).ok())
        .unwrap_or_default();
    let chat = |entry: &Value| {
        let (session, pid) =
            (entry["session_id"].as_str()?.to_owned(), entry["pid"].as_u64()?.try_into().ok()?);
        let surface = entry["surface"].as_str().unwrap_or("unknown").chars().take(40).collect();
        processes::is_alive_since(pid, entry["process_start_time"].as_f64()).then_some(OpenChat {
            session,
            pid,
            surface,
        })
    };
    list["entries"].as_array().into_iter().flatten().filter_map(chat).collect()
}

/// The chat that has one of these sessions open.
pub(crate) fn owner(home: &Home, segments: &[String]) -> Option<Running> {
    let OpenChat { pid, surface, .. } =
        all(home).into_iter().find(|chat| segments.contains(&chat.session))?;
    Some(Running::OpenChat { pid, surface })
}
