//! The sources that are Hermes homes of this machine.

mod answer;
mod chat;
mod perform;
mod removal;

use std::path::Path;

use parking_lot::Mutex;

use super::{About, Backend, Call, Capability, Source, Sources, actions, questions};
use crate::doctor::Doctor;
use crate::model::SourceId;
use crate::query::Outline;
use crate::query::search::Search;
use crate::store::{Reader, Writer};
use crate::{Clock, Environment, Home, Result, WaitPolicy};

pub(super) use self::answer::parse as parse_import;
pub use self::chat::{Chat, Prepared};
pub use self::removal::{Choice, Removing};

const BACKUP_LIMIT: &str = "it is a backup, which is only read. /restore in the browser, or `petasos restore FILE --session SESSION` without --store, brings a conversation back from it";

/// Finds the sources around one home. It can change nothing.
#[derive(Clone)]
pub struct Catalog(Reader);

impl Catalog {
    pub(super) fn new(home: Home, wait: std::time::Duration, clock: Clock) -> Self {
        Self(Reader::new(home, WaitPolicy { wait, ..WaitPolicy::default() }).with_clock(clock))
    }

    pub(super) fn reader(&self) -> &Reader {
        &self.0
    }

    pub fn current(&self) -> Source {
        self.open(self.0.home().clone())
    }

    /// The home's own store, even where [`Self::current`] is a backup.
    pub fn live(&self) -> Source {
        self.open(self.0.home().without_backup())
    }

    pub(super) fn with_backup(&self, file: &Path) -> Result<Self> {
        Ok(Self(self.0.of_home(self.0.home().with_backup(file)?)))
    }

    pub fn all(&self) -> Result<Sources> {
        Ok(Sources(self.0.home().profiles()?.into_iter().map(|home| self.open(home)).collect()))
    }

    pub fn named(&self, profile: &str) -> Result<Source> {
        Ok(self.open(self.0.home().with_profile(profile)?))
    }

    fn open(&self, home: Home) -> Source {
        use Capability::{Browse, Change, Chat, Maintain};
        let store = home.store_path();
        let (name, capabilities, limit) = match home.reads_backup() {
            true => (
                store.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                vec![Browse],
                Some(BACKUP_LIMIT.into()),
            ),
            false => (home.profile().to_owned(), vec![Browse, Change, Chat, Maintain], None),
        };
        let (id, hermes) = (SourceId::of(&home), home.hermes_command(""));
        let about =
            About { id, name, host: None, capabilities, limit, home: home.path().to_owned(), store, hermes };
        Source::new(Local {
            about,
            reader: self.0.of_home(home).with_kept(),
            search: Mutex::default(),
            outline: Mutex::default(),
        })
    }
}

struct Local {
    about: About,
    /// It takes in the kept store.
    reader: Reader,
    /// The latest search, with its id.
    search: Mutex<Option<(u64, Search)>>,
    /// The latest outline with its segments, which spares the next one of its conversation most of the work.
    outline: Mutex<(Vec<String>, Outline)>,
}

impl Backend for Local {
    fn about(&self) -> &About {
        &self.about
    }

    fn answer(&self, question: questions::Any, call: &mut Call) -> Result<questions::AnyAnswer> {
        answer::answer(self, &self.reader.with_cancel(call.cancel.clone()), question, call)
    }

    fn perform(&self, action: actions::Any, call: &mut Call) -> Result<actions::AnyAnswer> {
        perform::perform(&writer(&self.reader.with_cancel(call.cancel.clone())), action, call)
    }
}

fn writer(reader: &Reader) -> Writer {
    Writer::new(reader.home().clone(), reader.wait_policy().clone(), reader.clock.clone())
}

fn environment(reader: &Reader) -> &Environment {
    &reader.home().install().environment
}

fn doctor(reader: &Reader) -> Doctor {
    let hermes = reader.home().install().program();
    Doctor::new(reader.without_kept(), environment(reader).clone(), reader.clock.clone()).with_hermes(hermes)
}
