//! One table of the new file: the shape by which its rows are recognised, and how they are put in.

use rusqlite::types::{Type, ValueRef};
use rusqlite::{Connection, params_from_iter};

use super::{Entry, Record};
use crate::Result;
use crate::store::{Cells, quote};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Affinity {
    Text,
    Number,
    Any,
}

pub(super) struct Column {
    pub(super) name: String,
    affinity: Affinity,
    not_null: bool,
    /// An insert has to supply it.
    is_required: bool,
    /// It is stored as NULL, since the row id is its value.
    is_row_id: bool,
}

impl Column {
    /// SQLite turns a number into text for a text column, so finding one there rules the table out.
    fn admits(&self, stored: Type, strictly: bool) -> bool {
        match stored {
            Type::Null => self.is_row_id || !self.is_required,
            _ if self.is_row_id => false,
            Type::Integer | Type::Real => self.affinity != Affinity::Text,
            Type::Text | Type::Blob => !strictly || self.affinity != Affinity::Number,
        }
    }
}

/// A column's number, and a value for it.
pub(super) type Filled<'a> = (usize, ValueRef<'a>);

pub(super) struct Table {
    pub(super) name: String,
    pub(super) root: u32,
    pub(super) columns: Vec<Column>,
    pub(super) has_row_ids: bool,
    /// The orders in which a record may hold the columns.
    layouts: Vec<Vec<usize>>,
}

/// An index that has an entry for rows of its table.
pub(super) struct Index {
    pub(super) name: String,
    /// `None` stands for an expression.
    pub(super) columns: Vec<Option<usize>>,
    pub(super) is_partial: bool,
}

impl Table {
    /// Describes a table that `draft` already has.
    pub(super) fn describe(draft: &Connection, entry: &Entry) -> Result<Self> {
        let name = entry.name.clone();
        let without_ids = "SELECT wr FROM pragma_table_list(?) WHERE schema = 'main'";
        let has_row_ids = !draft.query_row(without_ids, [&name], |row| Ok(row.flag(0)))?;
        let mut info = draft.prepare(
            "SELECT name, upper(type), \"notnull\", dflt_value IS NULL, pk, max(pk) OVER () \
             FROM pragma_table_info(?) ORDER BY cid",
        )?;
        let columns = info.query_map([&name], |row| {
            let declared = row.text(1).unwrap_or_default();
            let is_text =
                !declared.contains("INT") && ["CHAR", "CLOB", "TEXT"].iter().any(|it| declared.contains(it));
            let is_any = declared.is_empty() || declared.contains("BLOB");
            let is_only_key = row.flag(4) && row.count(5) == 1;
            Ok(Column {
                name: row.text(0).unwrap_or_default(),
                affinity: if is_text {
                    Affinity::Text
                } else if is_any {
                    Affinity::Any
                } else {
                    Affinity::Number
                },
                not_null: row.flag(2),
                is_required: row.flag(2) && row.flag(3) || is_only_key,
                is_row_id: has_row_ids && is_only_key && declared == "INTEGER",
            })
        })?;
        let columns: Vec<_> = columns.collect::<Result<_, _>>()?;
        let layouts = vec![(0..columns.len()).collect()];
        let mut table = Self { root: entry.root, layouts, name, columns, has_row_ids };
        if !has_row_ids {
            table.layouts = vec![stored_columns(draft, &table.name)?.into_iter().flatten().collect()];
        }
        table.layouts.extend(entry.earlier_widths.iter().map(|width| (0..*width).collect()));
        Ok(table)
    }

    /// Whether the definition is ours, since the store's own is lost.
    pub(super) fn is_guessed(&self) -> bool {
        self.root == 0
    }

    pub(super) fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    /// The column of each field, if the record has the shape of a row of this table.
    pub(super) fn layout_of(&self, record: &Record) -> Option<&[usize]> {
        let (width, strictly) = (record.width(), self.is_guessed());
        let layout = self.layouts.iter().find(|layout| layout.len() == width || !strictly)?;
        // A row that is older than some columns ends before them.
        let (held, absent) = layout.split_at_checked(width)?;
        let mut types = held.iter().zip(record.types());
        let fits = types.all(|(column, stored)| self.columns[*column].admits(stored, strictly))
            && absent.iter().all(|column| !self.columns[*column].is_required);
        fits.then_some(held)
    }

    /// The row id in an entry of `index`, if the entry has that index's shape.
    pub(super) fn row_of(&self, index: &Index, entry: &Record) -> Option<i64> {
        let admitted = |(column, stored): (&Option<usize>, Type)| {
            column
                .and_then(|it| self.columns.get(it))
                .is_none_or(|it| it.is_row_id || it.admits(stored, false))
        };
        let fits =
            entry.width() == index.columns.len() + 1 && index.columns.iter().zip(entry.types()).all(admitted);
        entry.integer(index.columns.len()).filter(|_| fits)
    }

    /// The table's indexes, as `schema` has them.
    pub(super) fn indexes(&self, schema: &Connection) -> Result<Vec<Index>> {
        let mut list = schema.prepare("SELECT name, partial FROM pragma_index_list(?)")?;
        let names = list.query_map([&self.name], |row| Ok((row.text(0).unwrap_or_default(), row.flag(1))))?;
        let mut indexes = Vec::new();
        for listed in names {
            let (name, is_partial) = listed?;
            let mut columns = stored_columns(schema, &name)?;
            columns.pop();
            indexes.push(Index { name, columns, is_partial });
        }
        Ok(indexes)
    }

    pub(super) fn has_row(&self, draft: &Connection, id: i64) -> Result<bool> {
        let sql = format!("SELECT 1 FROM main.{} WHERE rowid = ?", quote(&self.name));
        Ok(draft.prepare_cached(&sql)?.exists([id])?)
    }

    /// The values that can be read in a record of this table's shape.
    pub(super) fn values<'a>(&self, record: &'a Record) -> Vec<Filled<'a>> {
        let layout = self.layout_of(record).unwrap_or_default();
        let fields = layout.iter().enumerate();
        fields.filter_map(|(field, column)| Some((*column, record.value(field)?))).collect()
    }

    /// Adds a row, unless it is there already or breaks a constraint. A required column that has no value
    /// gets an empty one. Returns whether the row was added.
    pub(super) fn insert(
        &self,
        draft: &Connection,
        id: Option<i64>,
        mut values: Vec<Filled>,
    ) -> Result<bool> {
        values.retain(|(at, value)| {
            let column = &self.columns[*at];
            !(column.is_row_id || column.not_null && *value == ValueRef::Null)
        });
        for (at, column) in self.columns.iter().enumerate() {
            if column.is_required && !column.is_row_id && !values.iter().any(|(filled, _)| *filled == at) {
                let is_text = column.affinity == Affinity::Text;
                values.push((at, if is_text { ValueRef::Text(b"") } else { ValueRef::Integer(0) }));
            }
        }
        let names = values.iter().map(|(at, _)| quote(&self.columns[*at].name));
        let names: Vec<_> = id.map(|_| "rowid".to_owned()).into_iter().chain(names).collect();
        let marks = vec!["?"; names.len()].join(",");
        let (table, names) = (quote(&self.name), names.join(","));
        let sql = format!("INSERT OR IGNORE INTO main.{table} ({names}) VALUES ({marks})");
        let values = id.map(ValueRef::Integer).into_iter().chain(values.into_iter().map(|(_, value)| value));
        Ok(draft.prepare_cached(&sql)?.execute(params_from_iter(values))? > 0)
    }
}

/// The columns in the entries of an index, or of a table without row ids.
fn stored_columns(connection: &Connection, index: &str) -> Result<Vec<Option<usize>>> {
    let mut info = connection.prepare("SELECT cid FROM pragma_index_xinfo(?) ORDER BY seqno")?;
    let columns = info.query_map([index], |row| Ok(row.integer(0).and_then(|cid| cid.try_into().ok())))?;
    Ok(columns.collect::<Result<_, _>>()?)
}
