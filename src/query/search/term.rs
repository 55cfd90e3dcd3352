//! One word or phrase of a query, and where it stands in a text.

use std::ops::Range;

use memchr::memmem::Finder;

use super::Folded;
use super::fold::{fold, is_token_char, is_word_char, tokens};

/// What Hermes turns into a space before it asks its index.
const DROPPED_BY_HERMES: [char; 8] = ['+', '{', '}', '(', ')', ':', '^', '"'];
/// The shortest text that the trigram index can look up.
pub(super) const TRIGRAM: usize = 3;

/// Whether the last word of a match may go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Open,
    Whole,
}

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub(super) typed: String,
    pub(super) folded: String,
    pub(super) is_quoted: bool,
    /// It has punctuation or is in a script without spaces, so it need not begin a word.
    anywhere: bool,
    /// Folded text that every match holds, whatever its punctuation.
    anchor: Finder<'static>,
    exact: Sequence,
    /// Hermes' reading, which ignores punctuation: all of these must be there. Empty if it has none.
    loose: Vec<Sequence>,
}

impl Term {
    /// `None` if there is nothing to look for.
    pub(super) fn new(typed: &str, quoted: bool, ending: Ending) -> Option<Self> {
        let folded = fold(typed);
        let anywhere = folded.chars().any(|c| !is_word_char(c) && !c.is_whitespace());
        let start = if anywhere && ending == Ending::Open { Start::Anywhere } else { Start::Word };
        let exact = Sequence::new(folded.split_whitespace(), Gap::Space, start, ending)?;
        let parts: Vec<_> = if quoted { vec![&*folded] } else { folded.split(DROPPED_BY_HERMES).collect() };
        // Hermes refuses a straight apostrophe, but not a curly one.
        let accepted =
            !typed.contains('\'') && parts.iter().all(|part| hermes_accepts(&part.replace('\'', "’")));
        let loose = parts.iter().filter(|_| quoted || accepted);
        // An open end would let `c++` match every word that starts with a c.
        let loose = loose.filter_map(|part| {
            let ends_in_word = folded.ends_with(is_token_char) && folded.ends_with(part);
            let ending = if ends_in_word { ending } else { Ending::Whole };
            Sequence::new(tokens(part), Gap::Punctuation, Start::Word, ending)
        });
        let first_character = folded.trim_start().split_inclusive(|_| true).next();
        let anchor =
            Finder::new(tokens(&folded).max_by_key(|token| token.len()).or(first_character)?).into_owned();
        Some(Self {
            typed: typed.to_owned(),
            is_quoted: quoted,
            anywhere,
            anchor,
            exact,
            loose: loose.collect(),
            folded,
        })
    }

    pub(super) fn is_open(&self) -> bool {
        self.exact.ending == Ending::Open
    }

    /// One word of letters, which may be the start of a longer one.
    pub(super) fn is_plain(&self) -> bool {
        !self.anywhere && self.exact.rest.is_empty() && self.exact.ending == Ending::Open
    }

    /// One or two Latin letters or digits.
    pub(super) fn is_short(&self) -> bool {
        self.is_plain() && self.folded.is_ascii() && self.folded.len() < TRIGRAM
    }

    /// The runs of index words that a message with this term is likely to have.
    pub(super) fn index_phrases(&self) -> impl Iterator<Item = String> {
        let parts = self.folded.split(DROPPED_BY_HERMES);
        parts.map(|part| tokens(part).collect::<Vec<_>>().join(" ")).filter(|phrase| !phrase.is_empty())
    }

    pub(super) fn has_anchor_in(&self, folded: &str) -> bool {
        self.anchor.find(folded.as_bytes()).is_some()
    }

    /// The matches, as places in the folded text.
    pub(super) fn find(&self, text: &Folded) -> impl Iterator<Item = Range<usize>> {
        self.exact.find(&text.text)
    }

    pub(super) fn find_loosely(&self, text: &Folded) -> impl Iterator<Item = Range<usize>> {
        let all_there = self.is_loosely_in(text);
        self.loose.iter().filter(move |_| all_there).flat_map(|sequence| sequence.find(&text.text))
    }

    pub(super) fn is_in(&self, text: &Folded) -> bool {
        self.find(text).next().is_some()
    }

    pub(super) fn is_whole_in(&self, text: &Folded) -> bool {
        self.find(text).any(|found| ends_word(&text.text, found.end))
    }

    pub(super) fn is_loosely_in(&self, text: &Folded) -> bool {
        !self.loose.is_empty() && self.loose.iter().all(|it| it.find(&text.text).next().is_some())
    }

    /// Even in the middle of a word.
    pub(super) fn is_part_of(&self, text: &Folded) -> bool {
        if self.is_plain() { self.exact.first.find(text.text.as_bytes()).is_some() } else { self.is_in(text) }
    }
}

/// Any other punctuation is a syntax error for Hermes, which then finds nothing.
fn hermes_accepts(word: &str) -> bool {
    let bare = |c: char| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii();
    word.is_empty() || word.split(['.', '-']).all(|part| !part.is_empty() && part.chars().all(bare))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Start {
    Word,
    Anywhere,
}

/// What may stand between the pieces of a sequence.
#[derive(Clone, Copy, Debug)]
enum Gap {
    Space,
    Punctuation,
}

#[derive(Clone, Debug)]
struct Sequence {
    first: Finder<'static>,
    rest: Vec<String>,
    gap: Gap,
    start: Start,
    ending: Ending,
}

impl Sequence {
    fn new<'a>(
        mut pieces: impl Iterator<Item = &'a str>,
        gap: Gap,
        start: Start,
        ending: Ending,
    ) -> Option<Self> {
        let first = Finder::new(pieces.next()?).into_owned();
        Some(Self { first, rest: pieces.map(Into::into).collect(), gap, start, ending })
    }

    fn find(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let mut from = 0;
        std::iter::from_fn(move || {
            loop {
                let start = from + self.first.find(&text.as_bytes()[from..])?;
                let end = self.end_of_match(text, start);
                from = end.unwrap_or(start + 1);
                if let Some(end) = end {
                    return Some(start..end);
                }
            }
        })
    }

    fn end_of_match(&self, text: &str, start: usize) -> Option<usize> {
        if self.start == Start::Word && !begins_word(text, start) {
            return None;
        }
        let mut rest = &text[start + self.first.needle().len()..];
        for piece in &self.rest {
            let after_gap = match self.gap {
                Gap::Space => rest.trim_start(),
                Gap::Punctuation => rest.trim_start_matches(|c| !is_token_char(c)),
            };
            rest = after_gap.strip_prefix(piece).filter(|_| after_gap.len() < rest.len())?;
        }
        let end = text.len() - rest.len();
        (self.ending == Ending::Open || ends_word(text, end)).then_some(end)
    }
}

/// A reader also sees a word begin after a line break that is written as `\n`.
fn begins_word(text: &str, at: usize) -> bool {
    ends_word(text, at) || ["\\n", "\\t", "\\r"].iter().any(|escape| text[..at].ends_with(escape))
}

fn ends_word(text: &str, at: usize) -> bool {
    !(text[..at].ends_with(is_word_char) && text[at..].starts_with(is_word_char))
}
