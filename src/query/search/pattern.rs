//! A regular expression as a query. Its size, its memory and its time all have bounds.

use std::ops::Range;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Instant;

use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_syntax::hir::{Hir, HirKind};

use super::text::unescape;
use crate::model::composed;
use crate::{Error, ErrorKind, Result};

/// The time for a byte of text can grow with the number of characters that a pattern spells out.
const MOST_CHARACTERS: usize = 2_048;
const MOST_BYTES: usize = 8 << 20;
/// A longer text is searched in windows that overlap, so that the time can be checked between them.
const WINDOW: usize = 128 << 10;
const OVERLAP: usize = 32 << 10;
/// A pattern may take this long, and this much longer for each byte that it is tried on.
const NANOSECONDS: i64 = 3_000_000_000;
const NANOSECONDS_PER_BYTE: i64 = 200;

#[derive(Debug)]
pub(super) struct Pattern {
    regex: Regex,
    /// It has `^` or `$`, which stored JSON would not meet where its text does.
    is_anchored: bool,
    nanoseconds_left: AtomicI64,
}

impl Pattern {
    pub(super) fn new(source: &str) -> Result<Self> {
        let mut parser = regex_syntax::ParserBuilder::new().case_insensitive(true).multi_line(true).build();
        let syntax = parser.parse(&composed(source)).map_err(|error| {
            let cause = match &error {
                regex_syntax::Error::Parse(error) => error.kind().to_string(),
                regex_syntax::Error::Translate(error) => error.kind().to_string(),
                other => other.to_string(),
            };
            Error::usage("the regular expression is not valid").because(cause)
        })?;
        let too_large = || {
            Error::new(ErrorKind::TooLarge, "the regular expression is too large")
                .with_hint("write + or * in place of a large count such as {500}")
        };
        if characters(&syntax) > MOST_CHARACTERS {
            return Err(too_large());
        }
        let limits = Regex::config().nfa_size_limit(Some(MOST_BYTES));
        let regex = Regex::builder().configure(limits).build_from_hir(&syntax).map_err(|_| too_large())?;
        let is_anchored = syntax.properties().look_set().contains_anchor();
        Ok(Self { regex, is_anchored, nanoseconds_left: NANOSECONDS.into() })
    }

    /// A pattern that has used up its time matches nothing more, so its results must not be used.
    pub(super) fn check_time(&self) -> Result<()> {
        if self.nanoseconds_left.load(Ordering::Relaxed) > 0 {
            return Ok(());
        }
        Err(Error::new(ErrorKind::TooLarge, "the regular expression takes too long")
            .with_hint("begin it with some fixed text, or use smaller counts"))
    }

    pub(super) fn is_in(&self, text: &str) -> bool {
        !text.is_empty() && self.first_from(&composed(text), 0).is_some()
    }

    /// A quick test of a stored cell, in which text can be JSON within JSON.
    pub(super) fn may_be_in(&self, cell: &str) -> bool {
        let is_in_json = || {
            let once = unescape(cell);
            self.is_in(&once) || once.contains('\\') && self.is_in(&unescape(&once)) || once.contains('\x1b')
        };
        self.is_anchored || self.is_in(cell) || cell.contains(['\\', '\x1b']) && is_in_json()
    }

    pub(super) fn find(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let after = |last: &Range<usize>| self.first_from(text, last.end.max(last.start + 1));
        std::iter::successors(self.first_from(text, 0), after).take(200).filter(|found| !found.is_empty())
    }

    fn first_from(&self, text: &str, from: usize) -> Option<Range<usize>> {
        for start in (from..=text.len()).step_by(WINDOW - OVERLAP) {
            self.check_time().ok()?;
            let (window, began) = (start..text.len().min(start + WINDOW), Instant::now());
            let found = self.regex.search(&Input::new(text).span(window.clone()));
            let earned =
                NANOSECONDS_PER_BYTE * (window.len() as i64 + 16) - began.elapsed().as_nanos() as i64;
            self.nanoseconds_left.fetch_add(earned, Ordering::Relaxed);
            if found.is_some() || window.end == text.len() {
                return found.map(|found| found.range());
            }
        }
        None
    }
}

/// With every count written out.
fn characters(syntax: &Hir) -> usize {
    match syntax.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(_) => 1,
        HirKind::Literal(text) => text.0.len(),
        HirKind::Repetition(it) => {
            characters(&it.sub).saturating_mul(it.max.unwrap_or(it.min).max(1) as usize)
        }
        HirKind::Capture(group) => characters(&group.sub),
        HirKind::Concat(all) | HirKind::Alternation(all) => {
            all.iter().map(characters).fold(0, usize::saturating_add)
        }
    }
}
