//! Hermes' rules for titles.

use unicode_normalization::UnicodeNormalization;

use crate::{Error, ErrorKind, Result};

pub(crate) const MAX_CHARACTERS: usize = 100;

/// Cleans a title as Hermes does. `None` means that nothing is left.
pub(crate) fn clean(text: &str) -> Result<Option<String>> {
    let kept: String = text.chars().filter(|c| !is_removed(*c)).collect();
    let title = kept.split_whitespace().collect::<Vec<_>>().join(" ");
    match title.chars().count() {
        0 => Ok(None),
        1..=MAX_CHARACTERS => Ok(Some(title)),
        length => Err(Error::new(ErrorKind::TooLarge, "the title is too long")
            .because(format!("it has {length} characters, and the limit is {MAX_CHARACTERS}"))
            .with_hint("shorten it")),
    }
}

/// The same for two titles that look the same: composed, and without what cannot be seen.
pub(crate) fn as_seen(text: &str) -> String {
    let visible: String =
        text.chars().filter(|c| !is_removed(*c) && !matches!(c, '\u{fe00}'..='\u{fe0f}')).nfc().collect();
    visible.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// For a title from a file. It keeps its length and its invisible letters, which Hermes may have stored.
pub(crate) fn without_controls(text: &str) -> String {
    let plain = super::without_colours(text);
    plain.replace(['\t', '\n', '\r'], " ").replace(char::is_control, "")
}

fn is_removed(c: char) -> bool {
    matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\x7f' | '\u{200b}'..='\u{200f}'
        | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{fff9}'..='\u{fffc}')
}

/// Splits `name #3` into `name` and 3.
pub(crate) fn numbered(title: &str) -> Option<(&str, u64)> {
    let (base, digits) = title.rsplit_once(" #")?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then_some((base, digits.parse().ok()?))
}

/// The number of `title` if it is `base #N`. Like Hermes, this ignores the case of ASCII letters.
pub(crate) fn number_after(base: &str, title: &str) -> Option<u64> {
    numbered(title).filter(|(start, _)| start.eq_ignore_ascii_case(base)).map(|(_, number)| number)
}

/// The title that follows `title` in its lineage, given all titles in use.
pub(crate) fn next_in_lineage(title: &str, taken: &[String]) -> String {
    let base = numbered(title).map_or(title, |(base, _)| base);
    let numbers =
        taken.iter().filter_map(|other| if other == base { Some(1) } else { number_after(base, other) });
    let Some(highest) = numbers.max() else { return base.to_owned() };
    let suffix = format!(" #{}", u128::from(highest.max(1)) + 1);
    let room = MAX_CHARACTERS - suffix.len();
    if base.chars().count() <= room {
        return format!("{base}{suffix}");
    }
    // Hermes would leave such a branch untitled. A shorter base starts a lineage of its own.
    next_in_lineage(base.chars().take(room).collect::<String>().trim_end(), taken)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_at_the_limit_still_has_successors() {
        let mut taken = vec!["é".repeat(MAX_CHARACTERS)];
        for _ in 0..12 {
            let next = next_in_lineage(&taken[0], &taken);
            assert!(next.chars().count() <= MAX_CHARACTERS && !taken.contains(&next), "{next}");
            taken.push(next);
        }
    }
}
