//! `resume`, `title`, `pin`, `tag`, `note`, `archive` and `branch`: the small actions on conversations.

mod branch;
mod flags;
pub(super) mod resume;
mod tags;
mod title;

use clap::Subcommand;
use petasos::Result;

use super::{Context, Exit, examples};
use flags::{Selection, Sessions};
use resume::ResumeArgs;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Resume a conversation in Hermes
    #[command(after_help = examples::RESUME)]
    Resume(ResumeArgs),
    /// Set, clear or show a conversation's title
    #[command(visible_alias = "rename", after_help = examples::TITLE)]
    Title {
        /// An id, a title, or the start of an id
        session: String,
        /// The new title
        #[arg(value_name = "WORD")]
        words: Vec<String>,
        /// Remove the title
        #[arg(long, conflicts_with = "words")]
        clear: bool,
    },
    /// Pin conversations
    #[command(after_help = examples::PIN)]
    Pin(Sessions),
    /// Unpin conversations
    #[command(after_help = examples::UNPIN)]
    Unpin(Sessions),
    /// Add tags to a conversation, for use in filters and rules
    #[command(after_help = examples::TAG)]
    Tag(tags::TagArgs),
    /// Remove tags from a conversation
    #[command(after_help = examples::UNTAG)]
    Untag(tags::TagArgs),
    /// Set, clear or show a note on a conversation, which searches find too
    #[command(after_help = examples::NOTE)]
    Note {
        /// An id, a title, or the start of an id
        session: String,
        /// The new note
        #[arg(value_name = "TEXT")]
        words: Vec<String>,
        /// Remove the note
        #[arg(long, conflicts_with = "words")]
        clear: bool,
    },
    /// Hide conversations from the list, by name or by filter
    #[command(after_help = examples::ARCHIVE)]
    Archive(Box<Selection>),
    /// Bring archived conversations back, by name or by filter
    #[command(after_help = examples::UNARCHIVE)]
    Unarchive(Box<Selection>),
    /// Start a new conversation from a copy of another's history
    #[command(visible_alias = "fork", after_help = examples::BRANCH)]
    Branch {
        /// An id, a title, or the start of an id
        session: String,
        /// Keep the history up to this message [default: all of it]
        #[arg(long, value_name = "MESSAGE_ID")]
        at: Option<i64>,
        /// The branch's title [default: the parent's, with the next number]
        #[arg(long)]
        title: Option<String>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Resume(args) => args.run(context),
            Self::Title { session, words, clear } => {
                title::run(context, &session, (clear || !words.is_empty()).then(|| words.join(" ")))
            }
            Self::Note { session, words, clear } => {
                tags::note(context, &session, (clear || !words.is_empty()).then(|| words.join(" ")))
            }
            Self::Pin(it) => it.pin(context, true),
            Self::Unpin(it) => it.pin(context, false),
            Self::Tag(it) => it.run(context, true),
            Self::Untag(it) => it.run(context, false),
            Self::Archive(selection) => selection.run(context, true),
            Self::Unarchive(selection) => selection.run(context, false),
            Self::Branch { session, at, title } => branch::run(context, &session, at, title),
        }
    }
}
