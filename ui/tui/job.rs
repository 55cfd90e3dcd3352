//! What `update` asks the world to do.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use petasos::Error;
use petasos::action::{Flag, Reversal, cleanup};
use petasos::doctor;
use petasos::export::Format;
use petasos::hermes::{Launch, Resume};
use petasos::model::{Conversation, Filter};
use petasos::query::{Extent, ListRequest, Outline};
use petasos::store::Reader;

use super::app::View;
use super::reading::Anchor;
use super::rows::Source;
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
    Rows {
        readers: Vec<Reader>,
        source: Source,
        limit: usize,
    },
    Tally {
        readers: Vec<Reader>,
        request: Box<ListRequest>,
    },
    /// Who holds the stores, and their standing warnings.
    Glance(Vec<Reader>),
    Board(View, Subject),
    /// The doctor's cheap checks, for the count on its tab.
    Checkup(Vec<Reader>),
    /// What Hermes will delete by itself.
    Expiry(Vec<Reader>),
    /// The values that complete filter words.
    Vocabulary(Vec<Reader>),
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

/// What a board is to be about.
pub enum Subject {
    Stats { readers: Vec<Reader>, days: u32, filter: Box<Filter> },
    Doctor(Reader),
    Space(Reader),
    Trash(Vec<Reader>),
}

impl Read {
    /// After a read, its kind rests this many times as long before a refresh.
    pub fn rest_factor(&self) -> u32 {
        match self {
            Self::Tally { .. } | Self::Expiry(_) | Self::Board(..) => 50,
            Self::Rows { .. } => 40,
            _ => 15,
        }
    }
}

/// An action that the user asked for.
#[derive(Clone, Debug)]
pub enum Task {
    Title(Box<Target>, String),
    Branch {
        parents: Vec<Target>,
        at: Option<i64>,
        title: Option<String>,
    },
    Flag(Vec<Target>, Flag),
    Ask(Box<Target>, String),
    New(Reader, Option<String>),
    Export {
        targets: Vec<Target>,
        format: Format,
        path: PathBuf,
        redact: bool,
    },
    PlanMove {
        from: Reader,
        ids: Vec<String>,
        to: Reader,
    },
    Move {
        from: Reader,
        plan: Box<cleanup::Plan>,
        to: Reader,
    },
    /// Ids, store by store.
    PlanDelete(Vec<(Reader, Vec<String>)>),
    PlanPrune(Vec<Reader>, Box<Filter>),
    Remove(Vec<(Reader, cleanup::Plan)>),
    PlanUndo(Reader),
    Revert(Change),
    PlanOptimize(Reader),
    Optimize(Reader),
    PlanRepair(Reader),
    Repair(Reader, Box<doctor::Plan>),
    UseDeleteMode(Reader),
    BeginResume(Reader, Box<Resume>),
    AbandonResume(Box<Visit>),
    Relocate {
        reader: Reader,
        folder: PathBuf,
        then: Option<Box<Resume>>,
    },
}

impl Task {
    pub fn is_long(&self) -> bool {
        !matches!(
            self,
            Self::Title(..)
                | Self::Branch { .. }
                | Self::Flag(..)
                | Self::BeginResume(..)
                | Self::AbandonResume(_)
        )
    }

    /// Whether it can change a store.
    pub fn writes(&self) -> bool {
        use Task::{Export, PlanDelete, PlanMove, PlanOptimize, PlanPrune, PlanRepair, PlanUndo};
        !matches!(
            self,
            Export { .. }
                | PlanMove { .. }
                | PlanDelete(_)
                | PlanPrune(..)
                | PlanUndo(_)
                | PlanOptimize(_)
                | PlanRepair(_)
        )
    }
}

/// Something done here that `/undo` can take back.
#[derive(Clone, Debug)]
pub struct Change {
    /// Completes "This takes back ...".
    pub description: String,
    pub reversals: Vec<(Reader, Reversal)>,
    /// Entries in the trash.
    pub trashed: Vec<(Reader, String)>,
}

impl Change {
    pub fn is_empty(&self) -> bool {
        self.trashed.is_empty() && self.reversals.iter().all(|(_, reversal)| reversal.is_empty())
    }

    pub fn is(&self, other: &Self) -> bool {
        let reversals = |change: &Self| change.reversals.iter().map(|(_, it)| it.clone()).collect::<Vec<_>>();
        reversals(self) == reversals(other)
            && self.trashed.iter().map(|(_, id)| id).eq(other.trashed.iter().map(|(_, id)| id))
    }
}

/// What the user must say yes to before `task` starts.
#[derive(Clone, Debug)]
pub struct Question {
    pub title: String,
    /// Paragraphs.
    pub text: Vec<String>,
    /// What a yes does, in a word or two.
    pub yes: &'static str,
    pub task: Box<Task>,
}

/// It names what will be taken back, since Hermes' `/undo` means something else.
impl From<Change> for Question {
    fn from(change: Change) -> Self {
        let text = vec![
            format!("This takes back {}.", change.description),
            "It does not remove a turn, as /undo in Hermes does.".into(),
        ];
        Self { title: "Undo?".into(), text, yes: "undo", task: Task::Revert(change).into() }
    }
}

/// A stay in Hermes.
#[derive(Clone, Debug)]
pub struct Visit {
    pub reader: Reader,
    pub launch: Launch,
    pub warnings: Vec<Error>,
    pub prepared: Prepared,
}

/// What was done for a stay in Hermes, and is undone if Hermes fails to start.
#[derive(Clone, Debug)]
pub enum Prepared {
    Nothing,
    Reopened(Box<Resume>, Reversal),
    Started(Box<Conversation>),
}

/// Something that only the loop can do, since it owns the terminal and the threads.
pub enum Effect {
    HandOver(Box<Visit>),
    Copy(String),
    Watch(Vec<Reader>),
    StopTasks,
    /// Nobody waits for the board that is being read.
    StopBoard,
    Repaint,
    Suspend,
    /// With what was picked.
    Quit(Vec<Conversation>),
}
