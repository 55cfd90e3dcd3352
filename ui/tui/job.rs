//! What `update` asks the world to do.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use petasos::Error;
use petasos::action::{Flag, Reversal};
use petasos::hermes::{Launch, Resume};
use petasos::model::Conversation;
use petasos::query::{Extent, ListRequest, Outline};
use petasos::store::Reader;

use super::reading::Anchor;
use crate::render::{Needle, Snippet};

pub enum Job {
    Read(Read, Pace),
    Run(Task),
    Apply(Effect),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    /// The store changed. The read waits its turn, and rests in proportion to what it costs.
    Refresh,
    /// The user is waiting. The read cancels the last of its kind.
    Now,
}

/// A conversation, with the store that holds it.
#[derive(Clone, Debug)]
pub struct Target {
    pub reader: Reader,
    pub row: Conversation,
}

/// A question. It is given readers only, so browsing cannot write.
pub enum Read {
    List {
        readers: Vec<Reader>,
        request: Box<ListRequest>,
        limit: usize,
    },
    Tally {
        readers: Vec<Reader>,
        request: Box<ListRequest>,
    },
    /// Who holds the stores, and their standing warnings.
    Glance(Vec<Reader>),
    Stats(Vec<Reader>),
    Status(Reader),
    Profiles(Reader),
    /// A conversation's outline, and the cards around one place in it.
    Outline {
        reader: Reader,
        segments: Vec<String>,
        extent: Extent,
        earlier: Option<Arc<Outline>>,
        around: Anchor,
    },
    Cards {
        reader: Reader,
        outline: Arc<Outline>,
        range: Range<usize>,
    },
    Find {
        reader: Reader,
        outline: Arc<Outline>,
        needle: Needle,
    },
    Paint(Vec<Snippet>),
    /// Titles that complete an argument.
    Complete {
        readers: Vec<Reader>,
        typed: String,
    },
    PlanResume {
        readers: Vec<Reader>,
        name: String,
    },
}

impl Read {
    /// After a read, its kind rests this many times as long before a refresh.
    pub fn rest_factor(&self) -> u32 {
        match self {
            Self::Tally { .. } | Self::Stats(_) => 50,
            _ => 15,
        }
    }
}

/// An action that the user asked for.
#[derive(Clone, Debug)]
pub enum Task {
    Title(Box<Target>, String),
    Branch { parents: Vec<Target>, at: Option<i64>, title: Option<String> },
    Flag(Vec<Target>, Flag),
    Revert(Change),
    BeginResume(Reader, Box<Resume>),
    AbandonResume(Box<Visit>),
    Relocate { reader: Reader, folder: PathBuf, then: Option<Box<Resume>> },
}

impl Task {
    pub fn is_long(&self) -> bool {
        matches!(self, Self::Relocate { .. })
    }
}

/// Something done here that `/undo` can take back.
#[derive(Clone, Debug)]
pub struct Change {
    /// Completes "Undo ...".
    pub description: String,
    pub reversals: Vec<(Reader, Reversal)>,
}

/// A stay in Hermes.
#[derive(Clone, Debug)]
pub struct Visit {
    pub reader: Reader,
    pub launch: Launch,
    pub warnings: Vec<Error>,
    /// What to undo if Hermes fails to start.
    pub resumed: Option<(Resume, Reversal)>,
}

/// Something that only the loop can do, since it owns the terminal and the threads.
pub enum Effect {
    HandOver(Box<Visit>),
    Copy(String),
    Watch(Vec<Reader>),
    StopTasks,
    Repaint,
    Suspend,
    Quit(Option<Box<Conversation>>),
}
