//! `rows.db` in a trash entry: the removed rows, and how far each conversation has come.
//!
//! A table `rows_NAME` mirrors the store's table `NAME`. Its columns have no type, so SQLite converts
//! nothing. A *unit* is one conversation with its subagents, which goes and comes back as a whole.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, Row};

use super::{Link, ROWS_FILE, Summary, trash};
use crate::files::Existing;
use crate::store::incomplete::Rest;
use crate::store::{
    Annotations, Cell, Cells, Columns, Location, Queries, ROW_COST, Reader, Record, connect, failure, quote,
    record, snapshot,
};
use crate::{Cancel, Error, ErrorKind, Result, files};

/// Our own columns in a mirror start this way.
pub(super) const OURS: &str = "petasos_";
/// The row's `rowid` in the store, where that matters.
pub(super) const KEY: &str = "petasos_key";
/// Set on a message with a NUL: 1 if the trigram index read on past it, 0 if it stopped.
pub(super) const READ_ON: &str = "petasos_read_on";
/// Set on a session while the store still has some of its messages: how many it had in all.
pub(super) const MESSAGES: &str = "petasos_messages";
const UNIT: &str = "petasos_unit";

const SETTINGS: &str = "PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = OFF";
const SCHEMA: &str = "BEGIN;
    CREATE TABLE units (unit INTEGER PRIMARY KEY, id, label, state, shift DEFAULT 0);
    CREATE TABLE links (unit, child, parent, PRIMARY KEY (unit, child));
    CREATE TABLE pins (unit, name, PRIMARY KEY (unit, name));
    CREATE TABLE files (unit, name, PRIMARY KEY (unit, name));
    COMMIT";

/// Each state is made durable before the store's transaction that it speaks of, or after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// Before: one transaction removes all of it, and may or may not have committed.
    Copied,
    /// Before: it takes several transactions, and the store may lack some of its messages.
    Split,
    /// After: it is here alone.
    Removed,
    /// Before: the store may have its sessions back, with some of their messages.
    Restoring,
    /// After: the store has all of it.
    Stored,
}

impl State {
    const NAMES: [(Self, &str); 5] = [
        (Self::Copied, "copied"),
        (Self::Split, "split"),
        (Self::Removed, "removed"),
        (Self::Restoring, "restoring"),
        (Self::Stored, "stored"),
    ];

    fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(state, _)| *state == self).map_or("", |(_, name)| name)
    }

    fn named(name: Option<&str>) -> Self {
        Self::NAMES.iter().find(|(_, known)| Some(*known) == name).map_or(Self::Removed, |(state, _)| *state)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Unit {
    pub(super) number: i64,
    /// The conversation's id.
    pub(super) id: String,
    pub(super) label: String,
    pub(super) state: State,
    /// What is added to its message ids, where others have taken them.
    pub(super) shift: i64,
}

pub(super) struct TrashDb {
    connection: Connection,
    entry: PathBuf,
}

impl TrashDb {
    pub(super) fn create(entry: &Path) -> Result<()> {
        // SQLite would make it readable by all, and gives its journal the same mode and owner.
        drop(files::open_lock_file(&entry.join(ROWS_FILE))?);
        let trash_db = Self::open(entry)?;
        trash_db.explained(|| Ok(trash_db.connection.execute_batch(SCHEMA)?))
    }

    /// The file must exist.
    pub(super) fn open(entry: &Path) -> Result<Self> {
        let connection = connect::writable(&entry.join(ROWS_FILE)).map_err(|error| explain(error, entry))?;
        let trash_db = Self { connection, entry: entry.to_owned() };
        trash_db.explained(|| Ok(trash_db.connection.execute_batch(SETTINGS)?))?;
        Ok(trash_db)
    }

    /// Opens an entry that an earlier command made, if it is sound.
    pub(super) fn open_checked(entry: &Path, summary: &Summary) -> Result<Self> {
        trash::check_rows_file(entry)?;
        let trash_db = Self::open(entry)?;
        match trash_db.explained(|| fault(&trash_db.connection, summary))? {
            Some(fault) => Err(trash::damaged(entry, fault)),
            None => Ok(trash_db),
        }
    }

    /// Keeps a copy of the file at `path`, unless one is there.
    pub(super) fn copy_to(&self, path: &Path) -> Result<()> {
        if path.exists() {
            return Ok(());
        }
        files::make_private_folder(files::folder_of(path))?;
        let draft = Location::of(path.with_extension("draft"));
        snapshot::copy_raw(&Location::of(self.entry.join(ROWS_FILE)), &draft, &Cancel::default())?;
        files::put_in_place(files::draft_at(&draft.database)?, path, Existing::Keep).map(drop)
    }

    pub(super) fn files_folder(&self) -> PathBuf {
        self.entry.join("files")
    }

    /// Runs `change` in a transaction that is on disk when this returns.
    pub(super) fn durably<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        let open = self.explained(|| Ok(self.connection.unchecked_transaction()?))?;
        let outcome = change()?;
        self.explained(|| Ok(open.commit()?))?;
        Ok(outcome)
    }

    pub(super) fn units(&self) -> Result<Vec<Unit>> {
        self.all("SELECT unit, id, label, state, shift FROM units ORDER BY unit", [], |row| Unit {
            number: row.integer(0).unwrap_or(0),
            id: row.text(1).unwrap_or_default(),
            label: row.text(2).unwrap_or_default(),
            state: State::named(row.str(3).as_deref()),
            shift: row.integer(4).unwrap_or(0),
        })
    }

    pub(super) fn put(&self, unit: &Unit) -> Result<()> {
        let cells = (unit.number, &unit.id, &unit.label, unit.state.name(), unit.shift);
        self.execute("REPLACE INTO units VALUES (?, ?, ?, ?, ?)", cells)
    }

    pub(super) fn mark(&self, units: impl IntoIterator<Item = i64>, state: State) -> Result<()> {
        let sql = "UPDATE units SET state = ? WHERE unit = ?";
        self.durably(|| units.into_iter().try_for_each(|unit| self.execute(sql, (state.name(), unit))))
    }

    pub(super) fn keep_annotations(&self, unit: i64, annotations: &Annotations) -> Result<()> {
        annotations
            .pinned
            .iter()
            .try_for_each(|id| self.execute("REPLACE INTO pins VALUES (?, ?)", (unit, id)))
    }

    pub(super) fn add_annotations(&self, unit: i64, annotations: &mut Annotations) -> Result<()> {
        self.names("pins", unit).map(|pinned| annotations.pinned.extend(pinned))
    }

    pub(super) fn keep_files(&self, unit: i64, names: &[String]) -> Result<()> {
        names.iter().try_for_each(|name| self.execute("REPLACE INTO files VALUES (?, ?)", (unit, name)))
    }

    /// What the table `pins` or `files` lists.
    pub(super) fn names(&self, table: &str, unit: i64) -> Result<Vec<String>> {
        self.explained(|| self.connection.texts(&format!("SELECT name FROM {table} WHERE unit = ?"), [unit]))
    }

    pub(super) fn keep_link(&self, unit: i64, link: &Link) -> Result<()> {
        self.execute("REPLACE INTO links VALUES (?, ?, ?)", (unit, &link.child, &link.parent))
    }

    pub(super) fn links(&self, unit: i64) -> Result<Vec<Link>> {
        self.all("SELECT child, parent FROM links WHERE unit = ?", [unit], |row| Link {
            child: row.text(0).unwrap_or_default(),
            parent: row.text(1).unwrap_or_default(),
        })
    }

    /// Keeps rows of one table. Keeping a row again replaces it, so a transaction can be tried twice.
    pub(super) fn keep(&self, unit: i64, table: &str, records: &[Record]) -> Result<()> {
        let mirror = format!("rows_{table}");
        if table != "messages" && self.has_table(table)? {
            self.execute(&format!("DELETE FROM {} WHERE {UNIT} = ?", quote(&mirror)), [unit])?;
        }
        let Some(widest) = records.iter().max_by_key(|record| record.cells().count()) else { return Ok(()) };
        self.explained(|| {
            let (name, index) = (quote(&mirror), quote(&format!("order_{table}")));
            self.connection.execute_batch(&format!(
                "CREATE TABLE IF NOT EXISTS {name} ({UNIT}, {KEY});
                 CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {name} ({UNIT}, {KEY})"
            ))?;
            let columns = Columns::of(&self.connection, &mirror)?;
            for (column, _) in widest.cells().filter(|(column, _)| !columns.has(column)) {
                self.connection.execute_batch(&format!("ALTER TABLE {name} ADD COLUMN {}", quote(column)))?;
            }
            records.iter().try_for_each(|record| {
                let cells: Vec<_> = record.cells().chain([(UNIT, ValueRef::Integer(unit))]).collect();
                record::insert(&self.connection, "REPLACE", &mirror, &cells).map(drop)
            })
        })
    }

    /// Marks the unit's sessions, so that they come back as incomplete.
    pub(super) fn keep_as_partial(&self, unit: i64) -> Result<()> {
        let mut state =
            if self.has_table("state_meta")? { self.rows(unit, "state_meta")? } else { Vec::new() };
        for id in self.rows(unit, "sessions")?.iter().filter_map(|session| session.text("id")) {
            let (key, value) = Rest::Lost.row(&id);
            state.retain(|row| row.text("key").as_ref() != Some(&key));
            state
                .push(Record::of(vec![("key".into(), Cell::text(key)), ("value".into(), Cell::text(value))]));
        }
        self.durably(|| self.keep(unit, "state_meta", &state))
    }

    /// The store's tables of which rows are kept.
    pub(super) fn tables(&self) -> Result<Vec<String>> {
        let sql = "SELECT substr(name, 6) FROM sqlite_master WHERE type = 'table' AND name GLOB 'rows_*'";
        self.all(sql, [], |row| row.text(0).unwrap_or_default())
    }

    /// `table` must be one of [`Self::tables`].
    pub(super) fn rows(&self, unit: i64, table: &str) -> Result<Vec<Record>> {
        let sql =
            format!("SELECT * FROM {} WHERE {UNIT} = ? ORDER BY {KEY}", quote(&format!("rows_{table}")));
        self.explained(|| Record::all(&self.connection, &sql, [unit]))
    }

    /// The unit's next messages in order, until they have used up `budget`.
    pub(super) fn messages(&self, unit: i64, after: i64, budget: &mut u64) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        if self.has_table("messages")? {
            let sql = format!("SELECT * FROM rows_messages WHERE {UNIT} = ? AND {KEY} > ? ORDER BY {KEY}");
            self.explained(|| {
                Record::each(&self.connection, &sql, (unit, after), |record| {
                    *budget = budget.saturating_sub(record.bytes() + ROW_COST);
                    records.push(record);
                    if *budget == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                })
            })?;
        }
        Ok(records)
    }

    pub(super) fn message_ids(&self, unit: i64) -> Result<Vec<i64>> {
        let sql = format!("SELECT {KEY} FROM rows_messages WHERE {UNIT} = ? ORDER BY {KEY}");
        if self.has_table("messages")? {
            self.all(&sql, [unit], |row| row.integer(0).unwrap_or(0))
        } else {
            Ok(Vec::new())
        }
    }

    /// Whether the unit has messages that were rewound or replaced by a summary.
    pub(super) fn has_inactive_messages(&self, unit: i64) -> Result<bool> {
        let sql = format!("SELECT 1 FROM rows_messages WHERE {UNIT} = ? AND active = 0 LIMIT 1");
        Ok(Columns::of(&self.connection, "rows_messages")?.has("active")
            && !self.all(&sql, [unit], |_| ())?.is_empty())
    }

    /// Forgets the units that the store has, and brings `entry.json` up to date. Returns whether any is left.
    pub(super) fn close(self) -> Result<bool> {
        let mut units = self.units()?;
        units.retain(|unit| unit.state != State::Stored);
        if units.is_empty() {
            return Ok(false);
        }
        let mut summary = Summary::read(&self.entry)?;
        let stored = "(SELECT unit FROM units WHERE state = 'stored')";
        self.durably(|| {
            (summary.sessions, summary.messages) = (0, 0);
            for table in self.tables()? {
                let mirror = quote(&format!("rows_{table}"));
                self.execute(&format!("DELETE FROM {mirror} WHERE {UNIT} IN {stored}"), [])?;
                let count = self.all(&format!("SELECT count(*) FROM {mirror}"), [], |row| row.count(0))?;
                match table.as_str() {
                    "sessions" => summary.sessions = count.iter().sum(),
                    "messages" => summary.messages = count.iter().sum(),
                    _ => {}
                }
            }
            let forget = |table| self.execute(&format!("DELETE FROM {table} WHERE unit IN {stored}"), []);
            ["links", "pins", "files", "units"].into_iter().try_for_each(forget)
        })?;
        summary.conversations = units.len() as u64;
        summary.labels = units.iter().take(Summary::LABELS).map(|unit| unit.label.clone()).collect();
        summary.unfinished = units.iter().any(|unit| unit.state != State::Removed);
        summary.write(&self.entry).map(|()| true)
    }

    pub(super) fn has_table(&self, table: &str) -> Result<bool> {
        Ok(self.tables()?.iter().any(|kept| kept == table))
    }

    fn execute(&self, sql: &str, parameters: impl Params) -> Result<()> {
        self.explained(|| Ok(self.connection.prepare_cached(sql)?.execute(parameters).map(drop)?))
    }

    fn all<T>(&self, sql: &str, parameters: impl Params, read: impl Fn(&Row) -> T) -> Result<Vec<T>> {
        self.explained(|| self.connection.all(sql, parameters, read))
    }

    fn explained<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        work().map_err(|error| explain(error, &self.entry))
    }
}

/// A failure must name this file, even inside a transaction of the store, which would name its own.
fn explain(error: Error, entry: &Path) -> Error {
    let error = failure::name_full_disk(error, entry);
    let cause = error.cause().unwrap_or(error.message());
    match error.kind() {
        ErrorKind::Damaged | ErrorKind::Database => trash::damaged(entry, cause),
        kind => Error::new(kind, format!("cannot use the trash in {}", entry.display()))
            .because(cause)
            .with_hint("check that disk and its free space; a delete with --no-trash needs no trash"),
    }
}

/// What is wrong with the rows of an entry, if anything.
fn fault(rows: &Connection, summary: &Summary) -> Result<Option<String>> {
    let verdict: String = rows.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Ok(Some(format!(
            "rows.db fails SQLite's check: {}",
            verdict.lines().last().unwrap_or_default()
        )));
    }
    let counted = [
        ("units", "conversations", summary.conversations),
        ("rows_sessions", "sessions", summary.sessions),
        ("rows_messages", "messages", summary.messages),
    ];
    for (table, what, expected) in counted.into_iter().filter(|_| !summary.unfinished) {
        let has_table = Columns::of(rows, table)?.names().next().is_some();
        let found = if has_table { rows.count(&format!("SELECT count(*) FROM {table}"), [])? } else { 0 };
        if found < expected {
            return Ok(Some(format!("rows.db has {found} of its {expected} {what}")));
        }
    }
    Ok(None)
}

/// Reads every page of an entry through `reader`, and so changes nothing.
pub(crate) fn examine(reader: &Reader, id: &str) -> Result<()> {
    let entry = trash::folder(reader.home()).join(id);
    let summary = Summary::read(&entry)?;
    let found = reader.of_file(&entry.join(ROWS_FILE)).connect(|rows, _| fault(rows, &summary));
    match found.map_err(|error| explain(error, &entry))?.flatten() {
        Some(fault) => Err(trash::damaged(&entry, fault)),
        None => Ok(()),
    }
}

/// The sessions of an entry's units that are in one of `states`, read through `reader`.
pub(super) fn sessions_in_state(reader: &Reader, id: &str, states: &[State]) -> Result<Vec<String>> {
    let names = serde_json::json!(states.iter().map(|state| state.name()).collect::<Vec<_>>()).to_string();
    let sql = format!(
        "SELECT s.id FROM rows_sessions s JOIN units ON unit = {UNIT} WHERE state IN (SELECT value FROM json_each(?))"
    );
    let found = reader.of_file(&trash::folder(reader.home()).join(id).join(ROWS_FILE)).connect(|rows, _| {
        Ok(Record::all(rows, &sql, [&names])?.iter().filter_map(|session| session.text("id")).collect())
    });
    Ok(found?.unwrap_or_default())
}
