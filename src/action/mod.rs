//! Changes to a store. Each takes a [`Writer`](crate::store::Writer), and checks its facts again inside
//! the transaction that makes the change.

pub mod cleanup;
pub mod import;
pub(crate) mod reopen;

pub use reopen::{Reopened, reopen};
