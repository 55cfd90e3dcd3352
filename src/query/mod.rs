//! Questions about a store. Each takes a [`ReadTransaction`](crate::store::ReadTransaction), or a
//! [`Reader`](crate::store::Reader) where it needs several.

pub(crate) mod across;
#[doc(hidden)]
#[allow(clippy::exhaustive_structs)]
pub mod activity;
mod conditions;
#[doc(hidden)]
#[allow(clippy::exhaustive_enums)]
pub mod contents;
mod ending;
pub mod expiry;
pub(crate) mod gateway_chats;
pub mod index_saving;
pub mod insights;
#[doc(hidden)]
#[allow(clippy::exhaustive_enums, clippy::exhaustive_structs)]
pub mod jobs;
mod last_active;
pub(crate) mod list;
mod live;
mod message_ids;
pub(crate) mod open_chats;
mod order;
pub(crate) mod resolve;
mod rows;
pub(crate) mod running;
pub mod search;
pub(crate) mod selection;
pub(crate) mod sessions;
pub mod space;
mod stats;
mod status;
#[doc(hidden)]
#[allow(clippy::exhaustive_enums, clippy::exhaustive_structs)]
pub mod tool_uses;
pub(crate) mod transcript;
pub mod tree;

pub use across::{Across, Listing, across, list_across, resolve_across};
pub(crate) use gateway_chats::{RETIRED, Receipts};
pub(crate) use index_saving::OPTIMIZE_STORAGE;
pub use list::{Cursor, ListRequest, Listed, Page, Tally, list, list_all, tally};
pub use order::{Grouping, Order};
pub use resolve::{Named, Naming, latest_in_terminal, resolve, starting_with};
pub use running::running;
pub(crate) use selection::{Delegates, LeftOut};
pub(crate) use sessions::Sessions;
pub(crate) use space::{Scale, Size};
pub use stats::{Stats, stats};
pub use status::{Status, status};
#[doc(hidden)]
pub use transcript::Anchor;
pub use transcript::{Entry, Extent, Outline, live_entries, messages, outline};
