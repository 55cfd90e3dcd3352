//! The version of the SQLite in Hermes' Python, and what follows from it.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SqliteVersion(u32, u32, u32);

impl SqliteVersion {
    pub(super) fn of_python(python: &Path) -> Option<Self> {
        let mut command = Command::new(python);
        command.args(["-I", "-B", "-c", "import sqlite3; print(sqlite3.sqlite_version)"]);
        let printed = command.stdin(Stdio::null()).output().ok()?.stdout;
        let mut numbers = str::from_utf8(&printed).ok()?.trim().split('.').map(|number| number.parse().ok());
        Some(Self(numbers.next()??, numbers.next()??, numbers.next()??))
    }

    /// Whether it can corrupt a store in WAL mode when two connections checkpoint and write at once. The
    /// fix of 3.51.3 was also made in two earlier series.
    pub(crate) fn has_wal_reset_bug(self) -> bool {
        match self {
            Self(3, 44, patch) => patch < 6,
            Self(3, 50, patch) => patch < 7,
            _ => self < Self(3, 51, 3),
        }
    }

    /// Whether its trigram tokenizer reads on past a NUL byte.
    pub(crate) fn reads_past_nul(self) -> bool {
        self >= Self(3, 48, 0)
    }
}

impl fmt::Display for SqliteVersion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}.{}", self.0, self.1, self.2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wal_bug_is_fixed_in_three_series() {
        let has_it = |(minor, patch)| SqliteVersion(3, minor, patch).has_wal_reset_bug();
        assert_eq!([(40, 1), (44, 5), (45, 9), (50, 6), (51, 2)].map(has_it), [true; 5]);
        assert_eq!([(44, 6), (50, 7), (51, 3), (54, 1)].map(has_it), [false; 4]);
    }
}
