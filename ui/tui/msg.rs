//! What has happened.

use std::path::PathBuf;
use std::sync::Arc;

use petasos::hermes::Resume;
use petasos::model::Conversation;
use petasos::query::{Across, Listing, Outline, Stats, Tally};
use petasos::store::{Holder, Reader};
use petasos::{Error, Progress, Result};
use ratatui::layout::Size;

use super::job::{Change, Visit};
use super::reading::{Hit, Window};
use crate::render::{Painted, Snippet};

pub enum Msg {
    Input(crossterm::event::Event),
    Resized(Size),
    /// Time has passed.
    Tick,
    StoreChanged,
    Listed(Result<Across<Listing>>),
    /// By profile.
    Tallied(Vec<(String, Tally)>),
    Glanced {
        holder: Option<Holder>,
        warnings: Vec<Error>,
    },
    Stats(Result<Across<Stats>>),
    Status(Vec<(String, String)>, Option<Error>),
    Profiles(Result<Vec<Reader>>),
    Outlined(Result<(Arc<Outline>, Window)>),
    Cards(Arc<Outline>, Result<Window>),
    Found(Arc<Outline>, Result<Vec<Hit>>),
    Painted(Vec<(Snippet, Painted)>),
    Completions(Vec<Conversation>),
    ResumePlanned(Result<(Reader, Box<Resume>)>),
    Progressed(Progress),
    /// A task has ended.
    Done(Result<Outcome>),
    /// Hermes has exited with this code, or never started.
    Returned(Box<Visit>, Result<u8>),
}

/// What a task achieved.
pub enum Outcome {
    Changed(Report),
    ReadyForHermes(Box<Visit>),
    /// Hermes cannot use its store where it is, and could in `folder`.
    MustRelocate {
        cause: Error,
        reader: Reader,
        resume: Box<Resume>,
        folder: PathBuf,
    },
    Reverted(Change),
    Nothing,
}

#[derive(Default)]
pub struct Report {
    pub text: String,
    /// Why it stopped before all was done.
    pub stopped: Option<Error>,
    pub change: Option<Change>,
    /// A conversation that the action made.
    pub select: Option<Box<Conversation>>,
}

impl From<String> for Report {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}
