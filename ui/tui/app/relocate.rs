//! The remedies for a file system on which WAL fails: `/relocate` and `/journal-mode`.

use std::path::PathBuf;

use petasos::action::{NOT_IN_HERMES_BACKUP, NOT_SHARED};
use petasos::hermes::Resume;
use petasos::service::Source;
use petasos::{Error, Result};

use super::App;
use super::resume::unwrapped;
use crate::tui::{Question, Task};

impl App {
    /// `/relocate DIR`
    pub(super) fn relocate(&mut self, folder: &str) -> Result<()> {
        if folder.is_empty() {
            return Err(Error::usage("/relocate needs a folder").with_hint("name one on a local disk"));
        }
        let source = self.current_source()?;
        let folder = if source.host.is_some() {
            unwrapped(folder).into()
        } else {
            self.environment.absolute(unwrapped(folder))
        };
        self.put(Question::relocation(source, folder, None));
        Ok(())
    }
}

impl Question {
    pub fn delete_mode(source: Source) -> Self {
        let text = vec![
            "In DELETE mode, several machines can share a home on NFS. In WAL mode, a second machine corrupts the store.".into(),
            "This converts the databases, and sets database.journal_mode in config.yaml so that Hermes stays in that mode. \
             Stop Hermes on every machine first.".into(),
        ];
        Self::new("Switch to DELETE mode?", text, "switch", Task::UseDeleteMode(source))
    }

    pub fn relocation(source: Source, folder: PathBuf, then: Option<Box<Resume>>) -> Self {
        let place = folder.display();
        let offer =
            format!("petasos can move the databases to {place}, and leave links and a backup in the home.");
        let mut text = vec![offer, NOT_SHARED.to_owned()];
        if folder.starts_with("/var/tmp") {
            text[1].push_str(" Some systems clear /var/tmp of files that go unused for a month.");
        }
        text.push(NOT_IN_HERMES_BACKUP.into());
        text.push(
            "/relocate DIR chooses another place, and `petasos relocate --back` reverses the move.".into(),
        );
        let (title, yes) = if then.is_some() {
            ("Move the store, then resume?", "move and resume")
        } else {
            ("Move the store?", "move")
        };
        Self::new(title, text, yes, Task::Relocate { source, folder, then })
    }
}
