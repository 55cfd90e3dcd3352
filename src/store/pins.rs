//! `.petasos/pins.json`: pins for stores that have no `pinned` column.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::OnPath;
use crate::{Home, Result, files, versioned};

const VERSION: u32 = 1;

/// A conversation is pinned if any of its segments is named here, so a pin outlasts later compression.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pins {
    pub(crate) sessions: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(default)]
    sessions: BTreeSet<String>,
}

impl Pins {
    pub(crate) fn path(home: &Home) -> PathBuf {
        home.own_path("pins.json")
    }

    pub(crate) fn read(home: &Home) -> Result<Self> {
        let path = Self::path(home);
        let Some(bytes) = files::if_present(fs::read(&path)).on_path("read the pins in", &path)? else {
            return Ok(Self::default());
        };
        let hint = "mend the file, or move it away to start afresh";
        let Stored { sessions, .. } = versioned::parse(&path, &bytes, VERSION, hint)
            .map_err(|error| error.with_message(format!("cannot read the pins in {}", path.display())))?;
        Ok(Self { sessions })
    }

    /// The caller is inside a write transaction, which keeps two writers of this file apart.
    pub(crate) fn write(&self, home: &Home) -> Result<()> {
        let path = Self::path(home);
        files::make_private_folder(files::folder_of(&path))?;
        versioned::write(&path, &Stored { version: VERSION, sessions: self.sessions.clone() })
    }
}
