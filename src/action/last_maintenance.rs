//! `.petasos/maintenance.json`: when `maintain` last ran and how it ended, and since when it is scheduled.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::store::{FileLock, IfUnsupported};
use crate::{Error, Home, OnPath, Result, WaitPolicy, files, versioned};

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    version: u32,
    pub(crate) scheduled_at: Option<f64>,
    pub(crate) last_run: Option<Run>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Run {
    pub(crate) started_at: f64,
    pub(crate) ending: Ending,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    /// It still runs, or was killed.
    Unknown,
    Done,
    Failed(String),
}

fn path(home: &Home) -> PathBuf {
    home.own_path("maintenance.json")
}

impl Record {
    pub(crate) fn read(home: &Home) -> Result<Self> {
        let path = path(home);
        let bytes = files::if_present(fs::read(&path)).on_path("read", &path)?;
        bytes.map_or(Ok(Self::default()), |bytes| {
            versioned::parse(&path, &bytes, VERSION, "run `petasos maintain` to replace the file")
        })
    }
}

pub(crate) fn is_running(home: &Home) -> bool {
    FileLock::is_held(&home.own_path("maintenance.lock")) == Some(true)
}

/// The right to maintain a home, and to change its record. One process has it at a time.
pub(crate) struct Lock<'a> {
    home: &'a Home,
    _lock: FileLock,
}

impl<'a> Lock<'a> {
    pub(crate) fn take(home: &'a Home, policy: &WaitPolicy) -> Result<Self> {
        let busy = || {
            Error::busy("another `petasos maintain` is running")
                .with_hint(hint!["try again when it has finished", WaitLonger])
        };
        let lock = policy.retry(|| {
            FileLock::try_take(&home.own_path("maintenance.lock"), IfUnsupported::Refuse)?.ok_or_else(busy)
        })?;
        Ok(Self { home, _lock: lock })
    }

    /// A record that cannot be read is replaced, since it must not stop the run.
    pub(crate) fn note(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut record = Record { version: VERSION, ..Record::read(self.home).unwrap_or_default() };
        change(&mut record);
        versioned::write(&path(self.home), &record)
    }
}
