//! Plain data and pure rules. Nothing here touches a database.

mod colours;
pub(crate) mod compression_copies;
mod condition;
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
pub(crate) mod tag;
pub(crate) mod time;
pub(crate) mod title;
mod unicode;

pub use colours::without_colours;
pub(crate) use compression_copies::Fingerprint;
pub(crate) use condition::{Condition, Test};
pub(crate) use content::JSON_PREFIX;
pub use conversation::{Conversation, Key, Running, SourceId};
pub use filter::{Archived, Bounds, Filter};
pub use lineage::Kinship;
pub(crate) use lineage::{Chain, Succession};
pub use message::{Attachment, Message, MessageKind, ToolCall};
pub(crate) use message::{JOB_ENDED, STEP_LIMIT};
pub(crate) use preview::Opening;
pub use retention::Pruning;
pub(crate) use retention::{Retention, Rule};
pub(crate) use session::{Kept, Markers, Session};
#[doc(hidden)]
pub use tag::clean as clean_tag;
pub(crate) use time::{DAY, LATEST_PLAUSIBLE};
pub use time::{minutes_warning, parse_moment};
pub(crate) use unicode::{comparable, composed};
