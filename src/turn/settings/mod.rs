//! Hermes' `config.yaml` and `.env`, and the changes that last for one run. Neither file is ever written.

mod dotenv;
mod yaml;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub(super) use dotenv::Variables;
pub(super) use yaml::Node;

use crate::error::OnPath;
use crate::{Error, ErrorKind, Home, Result, files};

const MAX_FILE_BYTES: u64 = 4 << 20;

/// Changes to Hermes' settings for one run. Later ones win.
#[derive(Clone, Default)]
pub struct Overrides {
    changes: Vec<Change>,
}

#[derive(Clone)]
enum Change {
    Merge(Node),
    Set { key: String, value: Node },
}

impl Overrides {
    /// Merges a YAML file in: mappings key by key, and anything else by replacing it.
    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        let text = read_settings_file(path)?.ok_or_else(|| {
            Error::usage(format!("there is no settings file {}", path.display())).with_hint("check the path")
        })?;
        self.changes.push(Change::Merge(parse_file(&text, path, ErrorKind::Usage)?));
        Ok(())
    }

    /// Adds `KEY=VALUE`, where the key is dotted and the value is YAML or plain text.
    pub fn add_setting(&mut self, setting: &str) -> Result<()> {
        let refusal = |name: &str, cause: &str| {
            Error::usage(format!("cannot set {name:?}"))
                .because(cause)
                .with_hint("write it as in --set agent.max_turns=20")
        };
        let (key, value) = setting.split_once('=').ok_or_else(|| refusal(setting, "it has no `=`"))?;
        let key = key.trim();
        if key.split('.').any(str::is_empty) || key.split('.').count() > yaml::MAX_DEPTH {
            return Err(refusal(key, "that is not a dotted key"));
        }
        let value = Node::from_argument(value).map_err(|problem| refusal(key, &problem.to_string()))?;
        self.changes.push(Change::Set { key: key.to_owned(), value });
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// The dotted keys that change. The values may be secrets.
    pub(super) fn keys(&self) -> Vec<String> {
        let keys = self.changes.iter().flat_map(|change| match change {
            Change::Merge(tree) => tree.dotted_keys(),
            Change::Set { key, .. } => vec![key.clone()],
        });
        keys.collect()
    }

    /// The home's `config.yaml` with these changes.
    pub(super) fn applied_to(&self, home: &Home) -> Result<Node> {
        let path = home.path().join("config.yaml");
        self.applied_over(parse_file(
            &read_settings_file(&path)?.unwrap_or_default(),
            &path,
            ErrorKind::Unsupported,
        )?)
    }

    pub(super) fn applied_over(&self, mut config: Node) -> Result<Node> {
        for change in &self.changes {
            // A bare `model: NAME` is short for `model.default`, which a change beside it must not drop.
            let changes_model = match change {
                Change::Merge(tree) => matches!(tree.get("model"), Some(Node::Map(_))),
                Change::Set { key, .. } => key.starts_with("model."),
            };
            if let Some(name) = config.get("model").filter(|it| changes_model && it.text().is_some()).cloned()
            {
                *config.slot("model").slot("default") = name;
            }
            match change {
                Change::Merge(tree) => config.merge(tree.clone()),
                Change::Set { key, value } => *key.split('.').fold(&mut config, Node::slot) = value.clone(),
            }
        }
        Ok(config)
    }
}

fn parse_file(text: &str, path: &Path, kind: ErrorKind) -> Result<Node> {
    let refusal =
        |kind| Error::new(kind, format!("cannot use {}", path.display())).with_hint("mend that file");
    match Node::parse(text) {
        Ok(map @ Node::Map(_)) => Ok(map),
        Ok(nothing) if nothing.is_null() => Ok(Node::Map(Vec::new())),
        Ok(_) => Err(refusal(kind).because("it is not a mapping of keys to values")),
        Err(problem @ yaml::Problem::TooLarge) => Err(refusal(ErrorKind::TooLarge).because(problem)),
        Err(problem) => Err(refusal(kind).because(problem)),
    }
}

/// The text of a settings file, Hermes' or ours, or `None` if there is none. It may have a byte order mark
/// and CRLF, be UTF-16, and have up to 4 MiB.
pub fn read_settings_file(path: &Path) -> Result<Option<String>> {
    let Some(file) = files::if_present(File::open(path)).on_path("read", path)? else { return Ok(None) };
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).on_path("read", path)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::new(ErrorKind::TooLarge, format!("{} is too large", path.display()))
            .because(format!("the limit for a settings file is {} MiB", MAX_FILE_BYTES >> 20))
            .with_hint("check that it is the right file"));
    }
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    };
    Ok(Some(text.replace("\r\n", "\n")))
}
