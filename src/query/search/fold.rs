//! Text as search compares it: composed, without case and accents, and with a way back to the original bytes.

use std::borrow::Cow;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{decompose_canonical, is_combining_mark};
use unicode_segmentation::UnicodeSegmentation;

use crate::model::composed;

/// These all compare as the first.
pub(super) const APOSTROPHES: [char; 3] = ['\'', '‘', '’'];

pub(super) struct Folded {
    pub(super) text: String,
    /// Equal places in `text` and in the original, one after each character whose length changed.
    shifts: Vec<(usize, usize)>,
}

impl Folded {
    pub(super) fn new(original: &str) -> Self {
        if original.is_ascii() {
            return Self { text: original.to_ascii_lowercase(), shifts: Vec::new() };
        }
        let mut folded = Self { text: String::with_capacity(original.len()), shifts: Vec::new() };
        let mut copied = 0;
        if let Cow::Borrowed(_) = composed(original) {
            for (at, c) in original.char_indices().filter(|(_, c)| !c.is_ascii() && !is_unspaced(*c)) {
                if let other = fold_char(c)
                    && other != Some(c)
                {
                    copied = folded.replace(original, copied, at..at + c.len_utf8(), other);
                }
            }
        } else {
            // Characters compose only within what a reader takes for one.
            for (at, parts) in original.grapheme_indices(true).filter(|(_, parts)| !parts.is_ascii()) {
                copied =
                    folded.replace(original, copied, at..at + parts.len(), parts.nfc().filter_map(fold_char));
            }
        }
        folded.text.push_str(&original[copied..]);
        folded.text.make_ascii_lowercase();
        folded
    }

    /// Goes on from `copied` to the end of `old`, with `new` in its place. Returns that end.
    fn replace(
        &mut self,
        original: &str,
        copied: usize,
        old: Range<usize>,
        new: impl IntoIterator<Item = char>,
    ) -> usize {
        self.text.push_str(&original[copied..old.start]);
        let start = self.text.len();
        self.text.extend(new);
        if self.text.len() - start != old.len() {
            self.shifts.push((self.text.len(), old.end));
        }
        old.end
    }

    /// The place in the original of a place in the folded text.
    pub(super) fn in_original(&self, at: usize) -> usize {
        let passed = self.shifts.partition_point(|(folded, _)| *folded <= at);
        self.shifts[..passed].last().map_or(at, |(folded, original)| original + (at - folded))
    }
}

pub(super) fn fold(text: &str) -> String {
    Folded::new(text).text
}

/// Only Latin and Greek lose their accents. In other scripts a mark makes another letter.
fn fold_char(c: char) -> Option<char> {
    let mut base = None;
    match c {
        '\u{300}'..='\u{36f}' => return None,
        '‘' | '’' => return Some('\''),
        // In the title of every cron run, so it is spared the tables.
        '·' => return Some(c),
        'ς' => return Some('σ'),
        'ſ' => return Some('s'),
        'µ' => return Some('μ'),
        '\u{c0}'..='\u{24f}' | '\u{386}'..='\u{3ce}' | '\u{1e00}'..='\u{1fbc}' => {
            decompose_canonical(c, |part| base = base.or(Some(part)));
        }
        _ => {}
    }
    base.unwrap_or(c).to_lowercase().next()
}

/// Scripts in which nothing shows where a word begins. Korean is here because its particles are joined on.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}

/// What the word index takes to be part of a word.
pub(super) fn is_token_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c.is_alphanumeric() && !is_combining_mark(c)
}

/// What a reader takes to be part of a word, in a script that has spaces.
pub(super) fn is_word_char(c: char) -> bool {
    is_token_char(c) && !is_unspaced(c)
}

/// The words of folded text, as the word index splits them.
pub(super) fn tokens(folded: &str) -> impl Iterator<Item = &str> {
    folded.split(|c| !is_token_char(c)).filter(|token| !token.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_lead_back_past_characters_that_changed_length() {
        let source = "Crème E\u{301}té İ 灯 Мои\u{306} ΌΣΟΣ \u{1100}\u{1161} end";
        let folded = Folded::new(source);
        assert_eq!(folded.text, "creme ete i 灯 мой οσοσ 가 end");
        for word in ["ete", "灯", "мой", "가", "end"] {
            let at = folded.text.find(word).unwrap();
            let original = &source[folded.in_original(at)..folded.in_original(at + word.len())];
            assert_eq!(fold(original), word);
        }
    }
}
