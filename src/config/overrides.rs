//! Changes to Hermes' settings that last for one run.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Node, read_yaml, yaml};
use crate::{Error, ErrorKind, Home, Result};

/// Changes to Hermes' settings for one run. Later ones win.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overrides {
    changes: Vec<Change>,
}

/// The values may be secrets, so they stay out of debug output.
impl fmt::Debug for Overrides {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.keys()).finish()
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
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
    pub(crate) fn keys(&self) -> Vec<String> {
        let keys = self.changes.iter().flat_map(|change| match change {
            Change::Merge(tree) => tree.dotted_keys(),
            Change::Set { key, .. } => vec![key.clone()],
        });
        keys.collect()
    }

    /// Whether they choose the model, or where it runs.
    pub(crate) fn change_the_model(&self) -> bool {
        self.keys().iter().any(|key| key == "model" || key.starts_with("model."))
    }

    /// The home's `config.yaml` with these changes.
    pub(crate) fn applied_to(&self, home: &Home) -> Result<Node> {
        self.applied_over(super::read(home.path())?)
    }

    pub(crate) fn applied_over(&self, mut config: Node) -> Result<Node> {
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
                Change::Set { key, value } => config.set(key, value.clone()),
            }
        }
        Ok(config)
    }
}
