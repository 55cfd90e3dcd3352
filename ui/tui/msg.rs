//! What has happened.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use petasos::hermes::Resume;
use petasos::model::{Conversation, Key};
use petasos::query::contents::Landmark;
use petasos::query::jobs::Job;
use petasos::query::search::Vocabulary;
use petasos::query::{Outline, Tally};
use petasos::service::questions::Present;
use petasos::service::remote::Machine;
use petasos::service::{BySource, Chat, Event, Source, Sources};
use petasos::{Error, Progress, Result};
use ratatui::layout::Size;
use ratatui::text::Line;

use super::reading::{Hit, Window};
use super::reports::Report;
use super::{Change, Outlet, Question, Rows, Target};
use crate::commands::View;
use crate::render::{Painted, Snippet};

pub enum Msg {
    Input(crossterm::event::Event),
    Resized(Size),
    /// Time has passed.
    Tick,
    StoreChanged,
    /// Whether a read that the user waits for is taking long.
    SlowRead(bool),
    /// The host with this name has answered, or has failed to in a new way.
    Connected(String, Result<Machine>),
    HostAnswered,
    Rows(Result<Rows>),
    Tallied(BySource<Tally>),
    Present {
        warnings: Vec<Error>,
        stores: BySource<Present>,
    },
    Report(View, Result<Report>),
    ReportProgressed(Progress),
    /// The sources that have problems, and how many.
    Checked(BySource<usize>),
    /// The line that tells what Hermes will delete by itself.
    Expiring(Option<String>),
    Vocabulary(Vocabulary),
    Status(Vec<(String, String)>, Option<Error>),
    Profiles(Result<Sources>),
    Outlined(Result<(Arc<Outline>, Window)>),
    Cards(Arc<Outline>, Result<Window>),
    Found(Arc<Outline>, Result<Vec<Hit>>),
    Painted(Vec<(Snippet, Painted)>),
    Completions(Vec<Conversation>),
    Contents(Arc<Outline>, Vec<(i64, Landmark)>),
    Job(Option<Box<Job>>),
    Details(Vec<(String, String)>),
    Views(Result<BTreeMap<String, String>>),
    Marks(Result<Vec<Conversation>>),
    Markdown(Result<String>, Outlet),
    Diff(Result<Vec<Line<'static>>>),
    /// The editor has exited. A file that was changed in it stays.
    Edited(Result<Option<PathBuf>>),
    /// With whether another process has the store open.
    ResumePlanned(Result<(Source, Box<Resume>, bool)>),
    Progressed(Progress),
    Turn(Arc<Target>, Event),
    TurnEnded(Key),
    /// A task has ended.
    Done {
        wrote: bool,
        outcome: Result<Outcome>,
    },
    /// Hermes has exited with this code, or never started.
    Returned(Source, Box<Chat>, Result<u8>),
}

/// What a task achieved.
pub enum Outcome {
    Changed(Box<Summary>),
    ReadyForHermes(Source, Box<Chat>),
    Ask(Question),
    /// A turn failed. Its prompt goes back into the input line.
    Unanswered(String, Error),
    /// A title and paragraphs: more than the banner holds.
    Tell(&'static str, Vec<String>),
    Nothing,
}

#[derive(Default)]
pub struct Summary {
    pub text: String,
    /// Why it stopped before all was done.
    pub stopped: Option<Error>,
    pub warnings: Vec<Error>,
    pub change: Option<Change>,
    pub reverted: Option<Change>,
    /// A conversation that the action made.
    pub select: Option<Box<Conversation>>,
}

impl From<String> for Summary {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<Summary> for Outcome {
    fn from(summary: Summary) -> Self {
        Self::Changed(summary.into())
    }
}
