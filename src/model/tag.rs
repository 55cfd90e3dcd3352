//! What a tag and a note may be.

use unicode_normalization::UnicodeNormalization;

use crate::{Error, ErrorKind, Result};

const MAX_CHARACTERS: usize = 50;
const MAX_NOTE_CHARACTERS: usize = 10_000;

/// A tag is one word in lower case. A `#` in front is no part of it.
pub fn clean(typed: &str) -> Result<String> {
    let word = typed.trim();
    let tag: String = word.strip_prefix('#').unwrap_or(word).to_lowercase().nfc().collect();
    let is_foreign = |c: char| c.is_whitespace() || c.is_control() || matches!(c, ',' | '"');
    if tag.is_empty() || tag.contains(is_foreign) || tag.chars().count() > MAX_CHARACTERS {
        return Err(Error::usage(format!(
            "{:?} cannot be a tag",
            typed.chars().take(60).collect::<String>()
        ))
        .because(format!("a tag is one word of up to {MAX_CHARACTERS} characters, with no comma or quote"))
        .with_hint("join words with a dash, and give several tags one by one"));
    }
    Ok(tag)
}

/// `None` if nothing is left.
pub(crate) fn clean_note(typed: &str) -> Result<Option<String>> {
    let note = super::without_colours(typed.trim())
        .replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
    match note.chars().count() {
        length @ ..=MAX_NOTE_CHARACTERS => Ok((length > 0).then_some(note)),
        length => Err(Error::new(ErrorKind::TooLarge, "the note is too long")
            .because(format!("it has {length} characters, and the limit is {MAX_NOTE_CHARACTERS}"))),
    }
}
