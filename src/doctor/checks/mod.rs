//! One file for each check. None of them writes to anything but a private copy.

pub(super) mod backups;
pub(super) mod cells;
pub(super) mod counters;
pub(super) mod file;
pub(super) mod file_system;
pub(super) mod hermes;
pub(super) mod holders;
pub(super) mod kanban;
pub(super) mod lineage;
pub(super) mod maintenance;
pub(super) mod orphans;
pub(super) mod owners;
pub(super) mod prompts;
pub(super) mod references;
pub(super) mod retention;
pub(super) mod sample;
pub(super) mod schema;
pub(super) mod search;
pub(super) mod search_words;
pub(super) mod session_files;
pub(super) mod space;
pub(super) mod storage;
pub(super) mod structure;
pub(super) mod trash;
pub(super) mod trial;
pub(super) mod wal;

pub(super) use file::Opening;
