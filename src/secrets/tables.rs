//! Going through every text of a database, whatever its schema.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};

use crate::Result;
use crate::store::{Cells, Queries, quote};

/// What one read takes, so that it never holds Hermes up for long.
const BYTES_PER_READ: usize = 32 << 20;

#[derive(Clone)]
pub(super) struct Table {
    pub(super) name: String,
    has_row_ids: bool,
}

/// A cell that holds text or bytes, with its row.
pub(super) struct Text<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) column: &'a str,
    row: &'a Row<'a>,
}

impl Table {
    /// All but the search indexes, which only repeat what other tables hold.
    pub(super) fn all(db: &Connection) -> Result<Vec<Self>> {
        let sql = "SELECT name, NOT wr FROM pragma_table_list WHERE schema = 'main' AND type = 'table'
                   AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' AND name NOT LIKE 'messages\\_fts%' ESCAPE '\\' ORDER BY name";
        db.all(sql, [], |row| Self { name: row.text(0).unwrap_or_default(), has_row_ids: row.flag(1) })
    }

    /// The trash mirrors a table under this prefix.
    pub(super) fn original_name(&self) -> &str {
        self.name.strip_prefix("rows_").unwrap_or(&self.name)
    }

    /// Gives `look` the texts of the rows from `first` on. Returns the row at which the next read starts.
    pub(super) fn read(
        &self,
        db: &Connection,
        first: i64,
        mut look: impl FnMut(&Text),
    ) -> Result<Option<i64>> {
        let sql = match self.has_row_ids {
            true => format!(
                "SELECT _rowid_, * FROM {} WHERE _rowid_ >= {first} ORDER BY _rowid_",
                quote(&self.name)
            ),
            false => format!("SELECT NULL, * FROM {}", quote(&self.name)),
        };
        let mut statement = db.prepare(&sql)?;
        let columns: Vec<String> = statement.column_names().map(Into::into).collect();
        let (mut rows, mut taken) = (statement.query([])?, 0);
        while let Some(row) = rows.next()? {
            if taken > BYTES_PER_READ && self.has_row_ids {
                return Ok(row.integer(0));
            }
            for (at, column) in columns.iter().enumerate() {
                if let ValueRef::Text(bytes) | ValueRef::Blob(bytes) = row.cell(at) {
                    taken += bytes.len();
                    look(&Text { bytes, column, row });
                }
            }
        }
        Ok(None)
    }
}

impl Text<'_> {
    pub(super) fn row_id(&self) -> Option<i64> {
        self.row.integer(0)
    }

    pub(super) fn session_id(&self, table: &Table) -> Option<String> {
        self.row.text(self.place_of(if table.original_name() == "sessions" { "id" } else { "session_id" })?)
    }

    pub(super) fn message_id(&self, table: &Table) -> Option<i64> {
        self.row.integer(self.place_of("id").filter(|_| table.original_name() == "messages")?)
    }

    /// The first column is the row id, which SQLite may name after another.
    fn place_of(&self, column: &str) -> Option<usize> {
        Some(1 + self.row.as_ref().column_names().skip(1).position(|name| name == column)?)
    }
}
