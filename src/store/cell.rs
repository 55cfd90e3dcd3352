//! Reading cells that may hold anything. SQLite enforces no column's type, and text may not be UTF-8.

use std::borrow::Cow;

use rusqlite::Row;
use rusqlite::types::{Value, ValueRef};

use crate::model::time;

/// Forgiving accessors. A cell that makes no sense as the type asked for reads as absent.
pub(crate) trait Cells {
    fn cell(&self, column: usize) -> ValueRef<'_>;

    /// The whole value by its byte length, so past any NUL, with bad sequences replaced.
    fn str(&self, column: usize) -> Option<Cow<'_, str>> {
        match self.cell(column) {
            ValueRef::Null => None,
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                // The strict check has a fast path for ASCII, which the lossy one lacks.
                Some(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed))
            }
            ValueRef::Integer(number) => Some(number.to_string().into()),
            ValueRef::Real(number) => Some(number.to_string().into()),
        }
    }

    fn text(&self, column: usize) -> Option<String> {
        self.str(column).map(Cow::into_owned)
    }

    /// Like `text`, for columns in which an empty string means nothing.
    fn name(&self, column: usize) -> Option<String> {
        self.text(column).filter(|text| !text.is_empty())
    }

    fn real(&self, column: usize) -> Option<f64> {
        match self.cell(column) {
            ValueRef::Integer(number) => Some(number as f64),
            ValueRef::Real(number) => Some(number),
            _ => self.str(column)?.trim().parse().ok(),
        }
        .filter(|number: &f64| number.is_finite())
    }

    fn integer(&self, column: usize) -> Option<i64> {
        match self.cell(column) {
            ValueRef::Integer(number) => Some(number),
            _ => self.real(column).map(|number| number as i64),
        }
    }

    fn count(&self, column: usize) -> u64 {
        self.integer(column).and_then(|number| number.try_into().ok()).unwrap_or(0)
    }

    fn flag(&self, column: usize) -> bool {
        self.integer(column).is_some_and(|number| number != 0)
    }

    /// The value with its stored type. Text that is not UTF-8 keeps its bytes, as a blob.
    fn owned(&self, column: usize) -> Value {
        match self.cell(column) {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => Value::Integer(number),
            ValueRef::Real(number) => Value::Real(number),
            ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
            ValueRef::Text(bytes) => String::from_utf8(bytes.to_vec())
                .map_or_else(|bad| Value::Blob(bad.into_bytes()), Value::Text),
        }
    }

    fn is_null(&self, column: usize) -> bool {
        self.cell(column) == ValueRef::Null
    }

    fn time(&self, column: usize) -> Option<f64> {
        match self.cell(column) {
            ValueRef::Text(_) | ValueRef::Blob(_) => time::from_stored_text(&self.str(column)?),
            _ => time::plausible(self.real(column)?),
        }
    }
}

impl Cells for Row<'_> {
    fn cell(&self, column: usize) -> ValueRef<'_> {
        self.get_ref(column).unwrap_or(ValueRef::Null)
    }
}
