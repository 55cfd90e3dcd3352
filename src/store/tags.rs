//! `.petasos/tags.json`. It names sessions whichever store they are in, so a tag outlasts the trash and Hermes'
//! pruning with nothing to carry it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{FileLock, IfUnsupported, Topic};
use crate::model::{Session, time};
use crate::{Error, Home, OnPath, Result, WaitPolicy, files, versioned};

const VERSION: u32 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tags {
    version: u32,
    #[serde(default)]
    pub(crate) sessions: BTreeMap<String, Tagged>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tagged {
    /// A later session with the same id does not inherit the tags.
    pub(crate) started_at: Option<f64>,
    pub(crate) tags: BTreeSet<String>,
}

impl Tags {
    pub(crate) fn path(home: &Home) -> PathBuf {
        home.own_path("tags.json")
    }

    pub(crate) fn read(home: &Home) -> Result<Self> {
        let path = Self::path(home);
        let bytes = files::if_present(fs::read(&path)).on_path("read", &path)?;
        let parse = |bytes: Vec<u8>| {
            versioned::parse(&path, &bytes, VERSION, "mend the file, or move it away to start afresh")
        };
        bytes.map_or(Ok(Self { version: VERSION, ..Self::default() }), parse)
    }

    pub(crate) fn of(&self, session: &Session) -> BTreeSet<String> {
        let own =
            self.sessions.get(&session.id).filter(|it| time::is_same(it.started_at, session.started_at));
        own.map(|it| it.tags.clone()).unwrap_or_default()
    }

    /// One process changes the file at a time.
    pub(crate) fn change(home: &Home, policy: &WaitPolicy, change: impl FnOnce(&mut Self)) -> Result<()> {
        let busy =
            || Error::busy("another petasos is changing the tags").with_hint(hint!["try again", WaitLonger]);
        let _lock = policy.retry(|| {
            FileLock::try_take(&home.own_path("tags.lock"), IfUnsupported::Refuse)?.ok_or_else(busy)
        })?;
        let mut tags = Self::read(home)?;
        change(&mut tags);
        tags.sessions.retain(|_, it| !it.tags.is_empty());
        versioned::write(&Self::path(home), &tags)
    }
}

impl super::ReadTransaction<'_> {
    /// A file that cannot be read is a warning: it must not hide the list.
    pub(crate) fn tags(&self) -> Tags {
        let tags = Tags::read(self.home);
        self.state.inspect(|state| state.warnings.set(Topic::Tags, tags.as_ref().err().cloned()));
        tags.unwrap_or_default()
    }
}
