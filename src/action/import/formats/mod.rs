//! Files that hold conversations in another shape than an export. Each is turned into the records of one, a message at a time.

mod claude;
mod codex;
mod hermes_logs;
mod records;
mod turns;

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::input::files_in;
use super::split::Splitter;
use crate::{Environment, Error, Result};
pub(super) use records::Records;

/// Another agent whose histories can be imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Agent {
    Claude,
    Codex,
}

impl Agent {
    pub(super) fn name(self) -> &'static str {
        if self == Self::Claude { "Claude Code" } else { "Codex" }
    }

    pub(super) fn format(self) -> Format {
        if self == Self::Claude { Format::Claude } else { Format::Codex }
    }

    /// The folders in which it has histories.
    pub(crate) fn folders(self, environment: &Environment) -> Result<Vec<PathBuf>> {
        let (variable, usual, names) = match self {
            Self::Claude => ("CLAUDE_CONFIG_DIR", "~/.claude", &["projects"][..]),
            Self::Codex => ("CODEX_HOME", "~/.codex", &["sessions", "archived_sessions"][..]),
        };
        let home = environment.absolute(environment.get(variable).unwrap_or(usual.as_ref()));
        let has_files =
            |folder: &PathBuf| folder.is_dir() && !files_in(folder).is_ok_and(|files| files.is_empty());
        let folders: Vec<_> = names.iter().map(|name| home.join(name)).filter(has_files).collect();
        if folders.is_empty() {
            return Err(Error::not_found(format!("{} has no history in {}", self.name(), home.display()))
                .with_hint(format!("name its file or folder, or set {variable}")));
        }
        Ok(folders)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    /// `{"sessions": [...]}`, whose items need no change.
    Wrapped,
    /// `sessions/session_ID.json`, and the file of `/save`.
    Snapshot,
    /// `sessions/ID.jsonl`
    Transcript,
    /// Claude Code's history, and a trace.
    Claude,
    Codex,
}

/// Gets a file's objects in order.
pub(super) trait FormatReader {
    fn take(&mut self, object: Value, records: &mut Records) -> io::Result<()>;
    fn finish(&mut self, records: &mut Records) -> io::Result<()>;
}

impl Format {
    /// By the keys of a file's first object. `None` for an export, and for what is nothing known.
    pub(super) fn of(file: &File) -> io::Result<Option<Self>> {
        let Some(Ok(span)) = Splitter::new(file).next_piece()?.map(|piece| piece.span) else {
            return Ok(None);
        };
        let keys: HashMap<String, IgnoredAny> = serde_json::from_slice(&span.head(file)?).unwrap_or_default();
        let has = |key| keys.contains_key(key);
        Ok(match () {
            () if has("id") && has("messages") => None,
            () if has("messages") => has("session_id").then_some(Self::Snapshot),
            () if has("sessions") => span.list.map(|_| Self::Wrapped),
            () if has("role") => {
                (has("content") || has("tools") || has("platform")).then_some(Self::Transcript)
            }
            () if has("type") && has("payload") => Some(Self::Codex),
            () => (has("type") && ["sessionId", "leafUuid", "messageId"].into_iter().any(has))
                .then_some(Self::Claude),
        })
    }

    /// `stem` is the file's name without its extension, if it has a name.
    pub(super) fn reader(self, name: &str, stem: Option<&str>) -> Result<Box<dyn FormatReader>> {
        Ok(match self {
            Self::Claude => Box::<claude::History>::default(),
            Self::Codex => Box::<codex::Rollout>::default(),
            Self::Transcript if stem.is_none() => {
                let nameless = Error::usage(format!(
                    "{name} is a transcript that has its session's id only in its file name"
                ));
                return Err(nameless.with_hint("import the file by its path, not through a pipe"));
            }
            _ => Box::new(hermes_logs::Log::new(stem)),
        })
    }
}
