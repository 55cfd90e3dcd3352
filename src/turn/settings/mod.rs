//! Hermes' `config.yaml` and `.env`, and the changes that last for one run. Neither file is ever written.

mod dotenv;
mod file;
mod yaml;

use std::path::Path;

pub(super) use dotenv::Variables;
pub use file::read_settings_file;
pub(super) use yaml::Node;

use crate::{Error, ErrorKind, Home, Result};
use file::Decoded;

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
        let tree = read_yaml(path, ErrorKind::Usage)?.ok_or_else(|| {
            Error::usage(format!("there is no settings file {}", path.display())).with_hint("check the path")
        })?;
        self.changes.push(Change::Merge(tree));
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
        self.applied_over(read_yaml(&path, ErrorKind::Unsupported)?.unwrap_or(Node::Map(Vec::new())))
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

/// The mapping in a YAML file, or `None` if there is no such file.
fn read_yaml(path: &Path, kind: ErrorKind) -> Result<Option<Node>> {
    let Some(Decoded { text, is_lossy }) = file::read(path)? else { return Ok(None) };
    let node = parse_file(&text, path, kind)?;
    // In a comment such bytes do no harm. In a value, Hermes would get a garbled one.
    if is_lossy && node.to_string().contains(char::REPLACEMENT_CHARACTER) {
        return Err(Error::new(kind, format!("cannot use {}", path.display()))
            .because("a value in it is not UTF-8")
            .with_hint("save the file as UTF-8"));
    }
    Ok(Some(node))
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
