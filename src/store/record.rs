//! Whole rows on their way between databases, with each cell's type and bytes as they were.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::rc::Rc;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, params_from_iter};
use serde::{Deserialize, Serialize};

use super::{Cells, ReadTransaction, Transaction, quote};
use crate::Result;
use crate::model::title;

/// Unlike rusqlite's own value, this can hold text that is not UTF-8.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    Text(Vec<u8>),
    Blob(Vec<u8>),
}

impl Cell {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into().into_bytes())
    }

    pub(crate) fn of(value: ValueRef) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(number) => Self::Integer(number),
            ValueRef::Real(number) => Self::Real(number),
            ValueRef::Text(bytes) => Self::Text(bytes.to_vec()),
            ValueRef::Blob(bytes) => Self::Blob(bytes.to_vec()),
        }
    }

    pub(crate) fn value(&self) -> ValueRef<'_> {
        match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Real(number) => ValueRef::Real(*number),
            Self::Text(bytes) => ValueRef::Text(bytes),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Record(Vec<(Rc<str>, Cell)>);

impl Record {
    /// The names must differ. Records that share theirs take far less memory.
    pub(crate) fn of(cells: Vec<(Rc<str>, Cell)>) -> Self {
        Self(cells)
    }

    /// Calls `look` on each row of a query until it breaks.
    pub(crate) fn each(
        connection: &Connection,
        sql: &str,
        parameters: impl Params,
        mut look: impl FnMut(Self) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut statement = connection.prepare(sql)?;
        let names: Vec<Rc<str>> = statement.column_names().map(Into::into).collect();
        let mut rows = statement.query(parameters)?;
        while let Some(row) = rows.next()? {
            let cells = names.iter().enumerate().map(|(at, name)| (name.clone(), Cell::of(row.cell(at))));
            if look(Self(cells.collect())).is_break() {
                break;
            }
        }
        Ok(())
    }

    pub(crate) fn all(connection: &Connection, sql: &str, parameters: impl Params) -> Result<Vec<Self>> {
        let mut records = Vec::new();
        Self::each(connection, sql, parameters, |record| {
            records.push(record);
            ControlFlow::Continue(())
        })?;
        Ok(records)
    }

    pub(crate) fn get(&self, name: &str) -> &Cell {
        self.0.iter().find(|(column, _)| **column == *name).map_or(&Cell::Null, |(_, cell)| cell)
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.get(name).value().as_bytes().ok().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    pub(crate) fn integer(&self, name: &str) -> Option<i64> {
        self.get(name).value().as_i64().ok()
    }

    pub(crate) fn real(&self, name: &str) -> Option<f64> {
        struct Alone<'a>(ValueRef<'a>);
        impl Cells for Alone<'_> {
            fn cell(&self, _: usize) -> ValueRef<'_> {
                self.0
            }
        }
        Alone(self.get(name).value()).real(0)
    }

    pub(crate) fn set(&mut self, name: &str, cell: Cell) {
        match self.0.iter_mut().find(|(column, _)| **column == *name) {
            Some((_, old)) => *old = cell,
            None => self.0.push((name.into(), cell)),
        }
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = (&str, ValueRef<'_>)> {
        self.0.iter().map(|(name, cell)| (&**name, cell.value()))
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.cells().map(|(_, value)| value.as_bytes().map_or(4, |bytes| bytes.len() as u64)).sum()
    }

    /// Gives a session a title that is free, if its own is taken. Returns the old title and the new.
    ///
    /// The new one ends in `(mark)`. A number, as in `name #2`, would make Hermes resume it for `name`.
    pub(crate) fn free_title(
        &mut self,
        db: &ReadTransaction,
        mark: &str,
        tried: &mut TitlesTried,
    ) -> Result<Option<(String, String)>> {
        let is_taken = |title: ValueRef| -> Result<bool> {
            db.exists("SELECT 1 FROM sessions WHERE title = ?", [title])
        };
        if !is_taken(self.get("title").value())? {
            return Ok(None);
        }
        let old = self.text("title").unwrap_or_default();
        let number = tried.0.entry(old.chars().take(title::MAX_CHARACTERS - 30).collect()).or_insert(0);
        loop {
            *number += 1;
            let suffix = if *number == 1 { format!(" ({mark})") } else { format!(" ({mark} {number})") };
            let new = old.chars().take(title::MAX_CHARACTERS - suffix.len()).collect::<String>() + &suffix;
            if !is_taken(ValueRef::Text(new.as_bytes()))? {
                self.set("title", Cell::text(&new));
                return Ok(Some((old, new)));
            }
        }
    }
}

/// The last number that was tried for each title, so that many sessions of one title do not each start at 1.
#[derive(Default)]
pub(crate) struct TitlesTried(HashMap<String, u64>);

/// The columns of a table that is to take records, which may come from another schema.
pub(crate) struct TableShape {
    table: String,
    /// Each with whether it refuses NULL.
    columns: Vec<(String, bool)>,
}

impl TableShape {
    pub(crate) fn of(db: &ReadTransaction, table: &str) -> Result<Self> {
        let sql = "SELECT name, \"notnull\" FROM pragma_table_info(?)";
        let columns = db.all(sql, [table], |row| (row.text(0).unwrap_or_default(), row.flag(1)))?;
        Ok(Self { table: table.to_owned(), columns })
    }

    /// The cells that the table can take. A NULL that it refuses is left to the column's default.
    pub(crate) fn fit<'a>(&self, record: &'a Record) -> Vec<(&'a str, ValueRef<'a>)> {
        let fits = |(name, value): &(&str, ValueRef)| {
            let column = self.columns.iter().find(|(column, _)| column == name);
            column.is_some_and(|(_, required)| !required || *value != ValueRef::Null)
        };
        record.cells().filter(fits).collect()
    }

    /// The names of the cells that hold something and have no column here.
    pub(crate) fn misfits<'a>(&self, record: &'a Record) -> impl Iterator<Item = &'a str> {
        let filled =
            record.cells().filter(|(_, value)| !matches!(value, ValueRef::Null | ValueRef::Integer(0)));
        filled.map(|(name, _)| name).filter(|name| self.columns.iter().all(|(column, _)| column != name))
    }

    /// Inserts a record, unless it clashes with a row that is there. Returns whether it went in.
    pub(crate) fn offer(&self, db: &Transaction, record: &Record) -> Result<bool> {
        Ok(insert(db.connection, "INSERT OR IGNORE", &self.table, &self.fit(record))? == 1)
    }
}

pub(crate) fn insert(
    connection: &Connection,
    verb: &str,
    table: &str,
    cells: &[(&str, ValueRef)],
) -> Result<usize> {
    let names: Vec<_> = cells.iter().map(|(name, _)| quote(name)).collect();
    let marks = vec!["?"; names.len()].join(", ");
    let sql = format!("{verb} INTO {} ({}) VALUES ({marks})", quote(table), names.join(", "));
    Ok(connection.prepare_cached(&sql)?.execute(params_from_iter(cells.iter().map(|(_, value)| *value)))?)
}
