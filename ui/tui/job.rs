//! What `update` asks the world to do.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use petasos::action::kept::Which;
use petasos::action::{Flag, Reversal, cleanup};
use petasos::doctor;
use petasos::export::Format;
use petasos::hermes::Resume;
use petasos::maintain::Rules;
use petasos::model::{Conversation, Filter};
use petasos::query::tool_uses::Sought;
use petasos::query::{Anchor, ListRequest, Outline};
use petasos::service::remote::Host;
use petasos::service::{BySource, Chat, Source, Sources, questions};

use super::Contents;
use crate::commands::View;
use crate::render::{Needle, Page, Snippet};

#[expect(clippy::large_enum_variant, reason = "a job is moved once")]
pub enum Job {
    Read(Read, Pace),
    Run(Task),
    Apply(Effect),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    /// The store changed. The read waits its turn, and rests in proportion to what it costs.
    Refresh,
    /// A host has answered. The read follows the last of its kind at once.
    Next,
    /// The user is waiting. The read cancels the last of its kind.
    Now,
}

/// A conversation, with the store that holds it.
#[derive(Clone)]
pub struct Target {
    pub source: Source,
    pub row: Conversation,
}

/// A question. It is given sources and no service, so browsing cannot write.
pub enum Read {
    /// Up to this many.
    Rows(Sources, Contents, usize),
    Tally(Sources, Box<ListRequest>),
    /// Who holds the stores, and their standing warnings.
    Presence(Sources),
    Report(View, Subject),
    /// The doctor's cheap checks, for the count on its tab.
    QuickCheck(Sources),
    /// What Hermes will delete by itself.
    Expiry(Sources),
    /// The values that complete filter words.
    Vocabulary(Sources),
    Status(Source),
    Profiles,
    /// A conversation's outline, and the cards around one place in it.
    Outline(Source, questions::Outline, Anchor),
    Cards(Source, Arc<Outline>, Range<usize>),
    Find(Source, Arc<Outline>, Needle),
    Paint(Vec<Snippet>),
    /// Titles that complete what was typed as an argument.
    Complete(Sources, String),
    /// The prompts, files and commands of the conversation that is open.
    Contents(Target, Arc<Outline>),
    /// The cron job whose runs are listed.
    Job(Sources, String),
    Details(Target),
    Views(Sources),
    /// Every conversation of a list or a search, to be marked.
    Marks(Sources, Contents),
    Markdown(Target, Outlet),
    /// One conversation beside the one with this name, for a page of this width.
    Diff(Target, Sources, String, Page),
    /// Of the conversation with this name.
    PlanResume(Sources, String),
}

/// Where a text is to go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outlet {
    Clipboard,
    Editor,
}

/// What a report is to be about.
pub enum Subject {
    Stats { sources: Sources, days: u32, filter: Box<Filter> },
    Activity { sources: Sources, days: u32, filter: Box<Filter> },
    Jobs(Sources),
    ToolUses(Sources, Sought, Box<Filter>),
    Doctor(Source),
    Space(Source),
    Trash(Sources),
    Secrets(Sources),
}

impl Read {
    /// Whether the user waits for it. The others add counts, warnings and colours to what is shown already.
    pub fn is_awaited(&self) -> bool {
        use Read::*;
        !matches!(
            self,
            Tally(..) | Presence(_) | QuickCheck(_) | Expiry(_) | Vocabulary(_) | Views(_) | Paint(_)
        )
    }

    /// After a read, its kind rests this many times as long before a refresh.
    pub fn rest_factor(&self) -> u32 {
        match self {
            Self::Tally(..) | Self::Expiry(_) | Self::Report(..) => 50,
            Self::Rows(..) => 40,
            _ => 15,
        }
    }
}

/// An action that the user asked for.
#[derive(Clone)]
pub enum Task {
    Title(Box<Target>, String),
    Branch {
        parents: Vec<Target>,
        at: Option<i64>,
        title: Option<String>,
    },
    Flag(BySource<Vec<String>>, Flag),
    Tag {
        ids: BySource<Vec<String>>,
        tags: Vec<String>,
        is_on: bool,
    },
    Note(Box<Target>, String),
    /// With no query, the view is removed.
    SetView(Source, String, Option<String>),
    Ask(Box<Target>, String),
    /// The answer to the gateway's question about a command.
    Approve(Source, petasos::turn::Approval, bool),
    New(Source, Option<String>),
    Export {
        ids: BySource<Vec<String>>,
        format: Format,
        path: PathBuf,
        redact: bool,
    },
    PlanMove {
        from: Source,
        ids: Vec<String>,
        to: String,
    },
    Move {
        from: Source,
        plan: Box<cleanup::Plan>,
        to: Source,
    },
    PlanDelete(BySource<Vec<String>>),
    PlanPrune(Sources, Box<Filter>),
    Remove(BySource<cleanup::Plan>),
    PlanUndo(Source),
    Revert(Change),
    PlanOptimize(Source),
    Optimize(Source),
    PlanRepair(Source),
    Repair(Source, Box<doctor::Plan>),
    UseDeleteMode(Source),
    /// The key with this id.
    Scrub(Source, String),
    Keep(BySource<Which>),
    /// Into the kept store of this machine.
    Pull(BySource<Which>),
    RestoreKept(BySource<Vec<String>>),
    PlanMaintain(Sources),
    Maintain(Sources, Rules),
    BringBack {
        store: Source,
        file: PathBuf,
        names: Vec<String>,
    },
    BeginResume(Source, Box<Resume>),
    AbandonChat(Source, Box<Chat>),
    Relocate {
        source: Source,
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
                | Self::Tag { .. }
                | Self::Note(..)
                | Self::Approve(..)
                | Self::SetView(..)
                | Self::BeginResume(..)
                | Self::AbandonChat(..)
        )
    }

    /// Whether it can change a store.
    pub fn writes(&self) -> bool {
        !matches!(
            self,
            Self::Export { .. }
                | Self::Approve(..)
                | Self::PlanMove { .. }
                | Self::PlanDelete(_)
                | Self::PlanPrune(..)
                | Self::PlanUndo(_)
                | Self::PlanOptimize(_)
                | Self::PlanRepair(_)
                | Self::PlanMaintain(_)
        )
    }
}

/// Something done here that `/undo` can take back.
#[derive(Clone)]
pub struct Change {
    /// Completes "This undoes ...".
    pub description: String,
    pub reversals: BySource<Reversal>,
    /// Entries in the trash.
    pub trashed: BySource<String>,
}

impl Change {
    pub fn edit(description: String, reversals: BySource<Reversal>) -> Self {
        Self { description, reversals, trashed: Vec::new() }
    }

    pub fn removal(description: String, trashed: BySource<String>) -> Self {
        Self { description, reversals: Vec::new(), trashed }
    }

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
#[derive(Clone)]
pub struct Question {
    pub title: String,
    /// Paragraphs.
    pub text: Vec<String>,
    /// What a yes does, in a word or two.
    pub yes: &'static str,
    pub task: Box<Task>,
    /// What a no starts, where somebody waits for the answer.
    pub otherwise: Option<Box<Task>>,
}

impl Question {
    pub fn new(title: impl Into<String>, text: Vec<String>, yes: &'static str, task: Task) -> Self {
        Self { title: title.into(), text, yes, task: task.into(), otherwise: None }
    }
}

/// It names what will be taken back, since Hermes' `/undo` means something else.
impl From<Change> for Question {
    fn from(change: Change) -> Self {
        let text = vec![
            format!("This undoes {}.", change.description),
            "It does not remove a turn, as /undo in Hermes does.".into(),
        ];
        Self::new("Undo?", text, "undo", Task::Revert(change))
    }
}

/// Something that only the loop can do, since it owns the terminal and the threads.
pub enum Effect {
    HandOver(Source, Box<Chat>),
    Copy(String),
    Edit(String),
    Watch(Sources),
    Connect(Vec<Host>),
    StopTasks,
    /// Nobody waits for the report that is being read.
    StopReport,
    Repaint,
    Suspend,
    /// With what was picked.
    Quit(Vec<Conversation>),
}
