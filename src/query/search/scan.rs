//! Reading every message, from the newest to the oldest, for the text that no index has.

use std::ops::ControlFlow;

use crate::Result;
use crate::store::{Cells, ReadTransaction};

/// The work that a step aims at. A row counts as its text and a little more.
const STEP_BYTES: usize = 64 << 20;
const ROW_BYTES: usize = 256;
/// The ids that one thread takes at a time.
const PIECE: i64 = 512;
const FIRST_PIECES: usize = 32;
const MOST_PIECES: usize = 256;

/// What one step reads.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    pub(super) below: i64,
    pieces: usize,
}

impl Stretch {
    pub(super) fn below(below: i64) -> Self {
        Self { below, pieces: FIRST_PIECES }
    }

    pub(super) fn moved_below(self, below: i64) -> Self {
        Self { below, ..self }
    }
}

/// What `look` makes of each message's indexed cells, the newest first, and the next stretch if there is one.
pub(super) fn read<T: Send>(
    db: &ReadTransaction,
    stretch: Stretch,
    look: impl Fn(i64, [&str; 3]) -> Option<T> + Sync,
) -> Result<(Vec<T>, Option<Stretch>)> {
    let ends = "SELECT (SELECT min(id) FROM messages), (SELECT max(id) FROM messages WHERE id < ?)";
    let Some((first, last)) =
        db.first(ends, [stretch.below], |row| row.integer(0).zip(row.integer(1)))?.flatten()
    else {
        return Ok((Vec::new(), None));
    };
    let tops = std::iter::successors(Some(last), |top| top.checked_sub(PIECE).filter(|top| *top >= first));
    let pieces: Vec<_> = tops.take(stretch.pieces).map(|top| (top.saturating_sub(PIECE - 1), top)).collect();
    let sql = &format!(
        "SELECT id, {}, tool_name, tool_calls FROM messages WHERE id BETWEEN ? AND ? ORDER BY id",
        db.schema.content()
    );
    let answers = db.map_pieces(&pieces, 8, |db, piece| {
        let (mut found, mut bytes) = (Vec::new(), 0);
        db.each(sql, *piece, |row| {
            let cell = |column| row.str(column).unwrap_or_default();
            let (content, tool, calls) = (cell(1), cell(2), cell(3));
            found.extend(look(row.integer(0).unwrap_or(0), [&content, &tool, &calls]));
            bytes += ROW_BYTES + content.len() + calls.len();
            Ok(ControlFlow::<()>::Continue(()))
        })?;
        Ok((found, bytes))
    })?;
    let bytes_per_piece = answers.iter().map(|(_, bytes)| bytes).sum::<usize>() / pieces.len().max(1);
    let next = (STEP_BYTES / bytes_per_piece.max(1)).clamp(1, MOST_PIECES);
    let next = pieces
        .last()
        .filter(|(bottom, _)| *bottom > first)
        .map(|(bottom, _)| Stretch { below: *bottom, pieces: next });
    Ok((answers.into_iter().flat_map(|(found, _)| found.into_iter().rev()).collect(), next))
}
