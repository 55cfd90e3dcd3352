//! Transcripts as styled lines, for the TUI and for `show` alike.
//!
//! A message becomes a [`Card`] of [`Item`]s, and an item's text is cut into chunks of a few kilobytes.
//! Each chunk is laid out by itself, so the cost of a screen does not grow with the message.

mod ansi;
mod card;
mod chunks;
mod code;
mod layout;
mod markdown;
mod marks;
mod plain;
mod sides;
mod snippets;
mod table;
mod wrap;

pub use ansi::{to_ansi, with_basic_colours};
pub use card::{Card, Item, REACH, Transcript, cards_of};
pub use code::{Painted, Snippet};
pub use layout::Page;
pub use marks::{Needle, marked};
pub use plain::as_markdown;
pub use sides::Difference;
pub use snippets::{Copyable, code_blocks};
pub use wrap::{side_by_side, spread, wrap};
