//! Hermes' own code. It tells what this Hermes does, whatever its package is called and at whichever commit
//! a checkout stands.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The folder that holds `hermes_cli`: a checkout, or the packages of a Python environment.
#[derive(Debug)]
pub(crate) struct Source {
    folder: PathBuf,
    prunes: OnceLock<Option<bool>>,
    keeps_lineages: OnceLock<bool>,
}

impl Source {
    pub(super) fn at(folder: &Path) -> Option<Self> {
        let is_here = folder.join("hermes_cli/main.py").is_file();
        let (prunes, keeps_lineages) = Default::default();
        is_here.then(|| Self { folder: folder.to_owned(), prunes, keeps_lineages })
    }

    pub(super) fn version(&self) -> Option<String> {
        let value = |file, start: &str| {
            let text = self.read(file)?;
            let line = text.lines().find_map(|line| line.trim_start().strip_prefix(start))?;
            // A checkout that has no version of its own says 0.0.0.
            line.split('"').nth(1).filter(|version| *version != "0.0.0").map(str::to_owned)
        };
        let stamp = || {
            let stamp: serde_json::Value = serde_json::from_str(&self.read("install-stamp.json")?).ok()?;
            stamp["baseVersion"].as_str().map(str::to_owned)
        };
        stamp()
            .or_else(|| value("hermes_cli/__init__.py", "__version__ ="))
            .or_else(|| value("hermes_cli/__init__.py", "_FALLBACK_VERSION ="))
            .or_else(|| value("pyproject.toml", "version ="))
    }

    /// Whether its parser of the command line names this option.
    pub(crate) fn has_option(&self, option: &str) -> bool {
        self.mentions("hermes_cli/_parser.py", &format!("\"{option}\""))
    }

    /// Whether `sessions.auto_prune` is on where the user has not set it.
    pub(crate) fn prunes_by_default(&self) -> Option<bool> {
        *self.prunes.get_or_init(|| {
            let defaults =
                self.read("hermes_cli/config_defaults.py").or_else(|| self.read("hermes_cli/config.py"))?;
            let (_, sessions) = defaults.split_once("\n    \"sessions\": {")?;
            let (_, value) = sessions.split_once("\n    }")?.0.split_once("\"auto_prune\": ")?;
            Some(value.starts_with("True"))
        })
    }

    /// Whether it has pins of its own, which its prune spares.
    pub(crate) fn knows_pins(&self) -> bool {
        self.store_has("pinned INTEGER")
    }

    /// Whether its prune judges a compressed conversation as a whole.
    pub(crate) fn keeps_lineages(&self) -> bool {
        *self.keeps_lineages.get_or_init(|| self.mentions("hermes_state_maintenance.py", "whole_lineages"))
    }

    /// Whether its word index reads from a view that cuts long tool results, as that of 0.22 does.
    pub(crate) fn has_compact_search(&self) -> bool {
        self.store_has("messages_fts_src")
    }

    /// Whether its `chat` hands each turn to the gateway.
    pub(crate) fn chats_through_gateway(&self) -> bool {
        self.folder.join("hermes_cli/gateway_chat.py").is_file()
    }

    /// Whether it has `sessions optimize-storage`.
    pub(crate) fn converts_search(&self) -> bool {
        self.store_has("FTS_STORAGE_VERSION")
    }

    /// Whether the code that defines its store holds `name`.
    fn store_has(&self, name: &str) -> bool {
        let definitions = self.read("hermes_state_common.py").or_else(|| self.read("hermes_state.py"));
        definitions.is_some_and(|code| code.contains(name))
    }

    fn mentions(&self, file: &str, text: &str) -> bool {
        self.read(file).is_some_and(|code| code.contains(text))
    }

    fn read(&self, file: &str) -> Option<String> {
        fs::read_to_string(self.folder.join(file)).ok()
    }
}
