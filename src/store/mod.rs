//! The only code that opens a database.
//!
//! There are three handles. A [`Reader`] cannot write. A [`Writer`] lasts for one action. An
//! `Exclusive` can be had only while no other process holds the file. None of them keeps a descriptor
//! between calls. `docs/safety.md` gives the reasons behind each step.

pub(crate) mod annotations;
pub(crate) mod batch_size;
pub(crate) mod cell;
pub(crate) mod column_roles;
pub(crate) mod connect;
pub(crate) mod create;
mod database_state;
pub(crate) mod exclusive;
pub(crate) mod failure;
pub(crate) mod features;
pub(crate) mod file_lock;
mod file_state;
pub(crate) mod holders;
mod hot_journal;
pub(crate) mod incomplete;
pub(crate) mod known_columns;
pub(crate) mod location;
mod machine_claim;
pub(crate) mod message_writes;
pub(crate) mod network;
pub(crate) mod new_store;
mod output_guard;
mod parallel;
pub(crate) mod pins;
mod process_lock;
pub(crate) mod prompts;
pub(crate) mod queries;
pub(crate) mod read_lock;
mod read_transaction;
mod reader;
pub(crate) mod record;
pub(crate) mod schema;
pub(crate) mod scratch;
pub(crate) mod search_layout;
pub(crate) mod snapshot;
pub(crate) mod trigram;
mod tuning;
pub(crate) mod wal_fault;
mod warnings;
pub(crate) mod writer;
mod writer_queue;

pub use create::create;
pub use holders::{Holder, Holders};
pub use location::Stamp;
pub use output_guard::check_output_path;
pub use read_lock::JournalMode;
pub use read_transaction::{ReadTransaction, ReadTransaction as Visit};
pub use reader::Reader;
#[doc(hidden)]
pub use tuning::tune_process;
pub use writer::Writer;
