//! The only code that opens a database.
//!
//! There are three handles. A [`Reader`] cannot write. A [`Writer`] lasts for one action. An
//! `Exclusive` can be had only while no other process holds the file. None of them keeps a descriptor
//! between calls. `docs/safety.md` gives the reasons behind each step.

pub(crate) mod annotations;
pub(crate) mod batch_size;
mod both_stores;
pub(crate) mod cell;
pub(crate) mod column_roles;
pub(crate) mod connect;
pub(crate) mod create;
mod cron;
mod database_state;
pub(crate) mod exclusive;
pub(crate) mod failure;
pub(crate) mod features;
pub(crate) mod file_lock;
mod file_state;
pub(crate) mod holders;
mod hot_journal;
pub(crate) mod incomplete;
pub(crate) mod kept_schema;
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
mod tags;
pub(crate) mod trigram;
pub(crate) mod tuning;
pub(crate) mod views;
pub(crate) mod wal_fault;
mod wal_index;
mod warnings;
mod watched;
pub(crate) mod writer;
mod writer_queue;

pub use create::create;
pub use holders::{Holder, Holders};
pub use location::Stamp;
pub use output_guard::check_output_path;
pub use read_lock::JournalMode;
pub use read_transaction::{ReadTransaction, ReadTransaction as Visit};
pub use reader::Reader;

pub(crate) use annotations::Annotations;
pub(crate) use batch_size::{BatchSize, ROW_COST};
pub(crate) use both_stores::Part;
pub(crate) use cell::Cells;
pub(crate) use column_roles::{Role, columns_with};
pub(crate) use connect::Access;
pub(crate) use cron::{Cron, Definition, Execution, write_record as write_cron_record};
use database_state::DatabaseState;
pub(crate) use exclusive::{Exclusive, UnknownHolders};
pub(crate) use features::{
    CONVERTS_SEARCH_FROM, EXPORTS_EVERY_ROW_FROM, FREES_EMPTY_TITLES_FROM, Feature, KEEPS_LINEAGES_FROM,
    KNOWS_PINS_FROM, LEASES_FIRST_TURNS_FROM, NEWEST_KNOWN_VERSION, ORDERS_BY_TRIGGER_FROM, PRUNES_FROM,
    READS_SHARED_PROMPTS_FROM, TAKES_LEASES_FROM,
};
pub(crate) use file_lock::{FileLock, IfUnsupported};
use file_state::FileState;
pub(crate) use known_columns::{KnownColumn, MESSAGES, SESSIONS};
use location::FileStamp;
pub(crate) use location::Location;
use machine_claim::Claim;
pub(crate) use message_writes::{MessageWrites, NewMessage};
use network::{ONE_AT_A_TIME, WriteCheck};
pub(crate) use new_store::NewSearch;
use parallel::SecondConnection;
pub(crate) use pins::Pins;
use process_lock::{Alone, ProcessLock};
pub(crate) use queries::Queries;
use read_lock::{ReadLock, SHARED_BYTES};
pub(crate) use record::{Cell, Record, TableShape, TitlesTried};
pub(crate) use schema::{Columns, Schema, quote};
pub(crate) use scratch::Scratch;
pub(crate) use search_layout::{EVENTS, Layout, SearchIndex, TRIGRAMS, WORDS};
pub(crate) use tags::{Tagged, Tags};
pub(crate) use trigram::{AtNul, Trigram};
pub(crate) use wal_fault::{WalFault, lasting_remedies};
use warnings::{Topic, Warnings};
pub(crate) use writer::Transaction;
pub use writer::Writer;
use writer_queue::QueueLock;
