//! What a tag may be.

use unicode_normalization::UnicodeNormalization;

use crate::{Error, Result};

const MAX_CHARACTERS: usize = 50;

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
