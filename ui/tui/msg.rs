//! What has happened.

use std::sync::Arc;

use petasos::hermes::Resume;
use petasos::model::Conversation;
use petasos::query::search::Vocabulary;
use petasos::query::{Outline, Tally};
use petasos::store::{Holder, Reader};
use petasos::{Error, Progress, Result};
use ratatui::layout::Size;

use super::app::View;
use super::boards::Board;
use super::job::{Change, Question, Visit};
use super::reading::{Hit, Window};
use super::rows::Rows;
use crate::render::{Painted, Snippet};

pub enum Msg {
    Input(crossterm::event::Event),
    Resized(Size),
    /// Time has passed.
    Tick,
    StoreChanged,
    Rows(Result<Rows>),
    /// By profile.
    Tallied(Vec<(String, Tally)>),
    Glanced {
        holder: Option<Holder>,
        warnings: Vec<Error>,
        /// Each store, and whether its file is there.
        stores: Vec<(std::path::PathBuf, bool)>,
    },
    Board(View, Result<Board>),
    BoardProgressed(Progress),
    /// The profiles that have problems, and how many.
    Checked(Vec<(String, usize)>),
    /// The line that tells what Hermes will delete by itself.
    Expiring(Option<String>),
    Vocabulary(Vocabulary),
    Status(Vec<(String, String)>, Option<Error>),
    Profiles(Result<Vec<Reader>>),
    Outlined(Result<(Arc<Outline>, Window)>),
    Cards(Arc<Outline>, Result<Window>),
    Found(Arc<Outline>, Result<Vec<Hit>>),
    Painted(Vec<(Snippet, Painted)>),
    Completions(Vec<Conversation>),
    /// With whether another process has the store open.
    ResumePlanned(Result<(Reader, Box<Resume>, bool)>),
    Progressed(Progress),
    /// A task has ended.
    Done {
        wrote: bool,
        outcome: Result<Outcome>,
    },
    /// Hermes has exited with this code, or never started.
    Returned(Box<Visit>, Result<u8>),
}

/// What a task achieved.
pub enum Outcome {
    Changed(Box<Report>),
    ReadyForHermes(Box<Visit>),
    Ask(Question),
    /// A turn failed. Its prompt goes back into the input line.
    Unanswered(String, Error),
    /// A title and paragraphs: more than the banner holds.
    Tell(&'static str, Vec<String>),
    Nothing,
}

#[derive(Default)]
pub struct Report {
    pub text: String,
    /// Why it stopped before all was done.
    pub stopped: Option<Error>,
    pub warnings: Vec<Error>,
    pub change: Option<Change>,
    pub reverted: Option<Change>,
    /// A conversation that the action made.
    pub select: Option<Box<Conversation>>,
}

impl From<String> for Report {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}
