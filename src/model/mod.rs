//! Plain data and pure rules. Nothing here touches a database.

mod colours;
pub(crate) mod compression_copies;
pub(crate) mod content;
mod conversation;
mod filter;
pub(crate) mod id;
pub(crate) mod lineage;
pub(crate) mod message;
pub(crate) mod preview;
pub(crate) mod retention;
pub(crate) mod secrets;
pub(crate) mod session;
pub(crate) mod time;
pub(crate) mod title;

pub use colours::without_colours;
pub use conversation::{Conversation, Running};
pub use filter::{Archived, Bounds, Filter};
pub use lineage::Kinship;
pub use message::{Attachment, Message, MessageKind, ToolCall};
pub use retention::Pruning;
pub use time::{minutes_warning, parse_moment};
