//! Questions about a store. Each takes a [`ReadTransaction`](crate::store::ReadTransaction), or a
//! [`Reader`](crate::store::Reader) where it needs several.

mod activity;
pub mod expiry;
pub(crate) mod gateway_chats;
pub mod index_saving;
pub mod insights;
mod list;
pub(crate) mod open_chats;
mod profiles;
pub(crate) mod resolve;
pub(crate) mod running;
pub mod search;
pub(crate) mod selection;
pub(crate) mod sessions;
pub mod space;
mod stats;
mod status;
pub(crate) mod transcript;
pub mod tree;

pub use list::{Cursor, ListRequest, Listed, Order, Page, Tally, list, list_all, tally};
pub use profiles::{Across, Listing, across, list_across, resolve_across};
pub use resolve::{Named, Naming, latest_in_terminal, resolve, starting_with};
pub use running::running;
pub use stats::{Stats, stats};
pub use status::{Status, status};
pub use transcript::{Entry, Extent, Outline, live_entries, messages, outline};
