//! `.petasos/tags.json`, with the tags and notes. It names sessions whichever store they are in, so they outlast the
//! trash and Hermes' pruning with nothing to carry them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{FileLock, IfUnsupported, Topic};
use crate::model::{Session, tag, time};
use crate::{Error, Home, OnPath, Result, WaitPolicy, files, versioned};

const VERSION: u32 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tags {
    version: u32,
    #[serde(default)]
    pub(crate) sessions: BTreeMap<String, Tagged>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tagged {
    /// A later session with the same id does not inherit the tags.
    pub(crate) started_at: Option<f64>,
    #[serde(default)]
    pub(crate) tags: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<String>,
}

impl Tagged {
    /// For one that comes from a file or another machine.
    pub(crate) fn cleaned(self) -> Self {
        let tags = self.tags.iter().filter_map(|it| tag::clean(it).ok()).collect();
        Self { tags, note: self.note.and_then(|note| tag::clean_note(&note).ok()?), ..self }
    }
}

impl Tags {
    pub(crate) fn path(home: &Home) -> PathBuf {
        home.own_path("tags.json")
    }

    pub(crate) fn read(home: &Home) -> Result<Self> {
        Ok(read_file(&Self::path(home), VERSION)?.unwrap_or(Self { version: VERSION, ..Self::default() }))
    }

    pub(crate) fn find(&self, id: &str, started_at: Option<f64>) -> Option<&Tagged> {
        self.sessions.get(id).filter(|it| time::is_same(it.started_at, started_at))
    }

    pub(crate) fn of(&self, session: &Session) -> Tagged {
        self.find(&session.id, session.started_at)
            .cloned()
            .unwrap_or(Tagged { started_at: session.started_at, ..Tagged::default() })
    }

    /// What is already here may be newer, so it loses nothing.
    pub(crate) fn add(&mut self, id: String, mut tagged: Tagged) {
        if let Some(known) = self.find(&id, tagged.started_at).cloned() {
            tagged.tags.extend(known.tags);
            tagged.note = known.note.or(tagged.note);
        }
        self.sessions.insert(id, tagged);
    }

    /// One process at a time changes this file, or that of the views.
    pub(super) fn lock(home: &Home, policy: &WaitPolicy) -> Result<FileLock> {
        let busy = || {
            Error::busy("another petasos is changing tags, notes or views")
                .with_hint(hint!["try again", WaitLonger])
        };
        policy.retry(|| {
            FileLock::try_take(&home.own_path("tags.lock"), IfUnsupported::Refuse)?.ok_or_else(busy)
        })
    }

    pub(crate) fn change(home: &Home, policy: &WaitPolicy, change: impl FnOnce(&mut Self)) -> Result<()> {
        let _lock = Self::lock(home, policy)?;
        let mut tags = Self::read(home)?;
        change(&mut tags);
        tags.sessions.retain(|_, it| !it.tags.is_empty() || it.note.is_some());
        versioned::write(&Self::path(home), &tags)
    }
}

/// Reads the file of the tags, or that of the views.
pub(super) fn read_file<T: DeserializeOwned>(path: &Path, version: u32) -> Result<Option<T>> {
    let bytes = files::if_present(fs::read(path)).on_path("read", path)?;
    let hint = "correct the file, or move it away to start afresh";
    bytes.map(|bytes| versioned::parse(path, &bytes, version, hint)).transpose()
}

impl super::ReadTransaction<'_> {
    /// A file that cannot be read is a warning: it must not hide the list.
    pub(crate) fn tags(&self) -> Tags {
        let tags = Tags::read(self.home);
        self.state.inspect(|state| state.warnings.set(Topic::Tags, tags.as_ref().err().cloned()));
        tags.unwrap_or_default()
    }
}
