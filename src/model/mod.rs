//! Plain data and pure rules. Nothing here touches a database.

mod colours;
pub(crate) mod compression_copies;
mod condition;
pub(crate) mod content;
mod conversation;
mod filter;
pub(crate) mod id;
mod injected;
pub(crate) mod lineage;
#[doc(hidden)]
pub mod markdown;
pub(crate) mod message;
pub(crate) mod preview;
pub(crate) mod retention;
pub(crate) mod secrets;
pub(crate) mod session;
mod state;
pub(crate) mod tag;
pub(crate) mod time;
pub(crate) mod title;
pub(crate) mod tool;
mod unicode;

pub use colours::without_colours;
pub(crate) use compression_copies::Fingerprint;
pub(crate) use condition::{Condition, Test};
pub(crate) use content::JSON_PREFIX;
#[doc(hidden)]
pub use conversation::place;
pub use conversation::{Conversation, Key, Running, SourceId};
pub(crate) use conversation::{RECENT_SECONDS, project_of};
pub use filter::{Archived, Bounds, Filter};
pub(crate) use injected::{JOB_ENDED, STEP_LIMIT, without_memories};
pub use lineage::Kinship;
pub(crate) use lineage::{Chain, Succession};
#[doc(hidden)]
pub use message::Parts;
pub use message::{Attachment, Message, MessageKind, ToolCall};
pub(crate) use preview::Opening;
pub use retention::Pruning;
pub(crate) use retention::{Retention, Rule};
pub(crate) use session::{Kept, Markers, Session};
pub use state::{Live, Outcome};
#[doc(hidden)]
pub use tag::clean as clean_tag;
pub(crate) use time::{DAY, LATEST_PLAUSIBLE};
pub use time::{minutes_warning, parse_moment};
#[doc(hidden)]
pub use tool::{FileAction, ToolResult};
pub(crate) use unicode::{comparable, composed};
