//! Stored text on a terminal: made harmless, then measured and cut by cells on grapheme boundaries.

use std::borrow::Cow;

use ratatui::buffer::CellWidth;
use unicode_segmentation::UnicodeSegmentation;

const TAB_STOP: usize = 4;
const CUT_MARK: char = '…';

/// Text that cannot act on a terminal. Line breaks stay, tabs become spaces, colour codes are dropped,
/// and any other control shows as a symbol.
pub fn harmless(text: &str) -> Cow<'_, str> {
    if !text.chars().any(|c| c != '\n' && is_active(c)) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    let text = petasos::model::without_colours(text);
    let (mut rest, mut column_start) = (&*text, 0);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\r' if rest.starts_with('\n') => {}
            '\n' | '\r' | '\u{2028}' | '\u{2029}' => {
                safe.push('\n');
                column_start = safe.len();
            }
            '\t' => {
                safe.extend(std::iter::repeat_n(' ', TAB_STOP - width(&safe[column_start..]) % TAB_STOP));
                column_start = safe.len();
            }
            '\0'..='\x1f' => safe.extend(char::from_u32(0x2400 + u32::from(c))),
            _ if is_active(c) => safe.push(char::REPLACEMENT_CHARACTER),
            _ => safe.push(c),
        }
    }
    safe.into()
}

/// Controls, and the marks that reorder the text around them.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The same with its tabs, for output that is not laid out.
pub fn harmless_with_tabs(text: &str) -> String {
    text.split('\t').map(harmless).collect::<Vec<_>>().join("\t")
}

/// Harmless text with no line break and no tab.
pub fn one_line(text: &str) -> String {
    harmless(&text.replace('\t', " ")).replace('\n', " ")
}

/// Text as it was written, but without the controls that could act where it is pasted.
pub fn for_clipboard(text: &str) -> String {
    text.chars().filter(|c| matches!(c, '\n' | '\t') || !c.is_control()).collect()
}

/// The cells that one grapheme takes, as ratatui counts them.
pub fn grapheme_width(grapheme: &str) -> usize {
    if grapheme.contains(char::is_control) { 0 } else { grapheme.cell_width().into() }
}

/// The cells that harmless text takes.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(grapheme_width).sum() }
}

/// The longest start of harmless `text` that fits in `cells`.
pub fn prefix(text: &str, cells: usize) -> &str {
    let mut used = 0;
    let too_far = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += grapheme_width(grapheme);
        used > cells
    });
    too_far.map_or(text, |(end, _)| &text[..end])
}

/// Any text as one harmless line of at most `cells`, marked if it was cut.
pub fn cut(text: &str, cells: usize) -> String {
    // No real grapheme is this long, and the rest of a huge text need not be looked at.
    let line = one_line(&text[..text.floor_char_boundary(cells.saturating_mul(64))]);
    if prefix(&line, cells).len() == line.len() {
        line
    } else {
        cells.checked_sub(1).map(|room| format!("{}{CUT_MARK}", prefix(&line, room))).unwrap_or_default()
    }
}

/// Like [`cut`], and keeps the end.
pub fn cut_start(text: &str, cells: usize) -> String {
    let backwards = |text: &str| text.graphemes(true).rev().collect::<String>();
    backwards(&cut(&backwards(&one_line(text)), cells))
}

/// Like [`cut`], and filled with spaces to exactly `cells`.
pub fn fit(text: &str, cells: usize) -> String {
    let line = cut(text, cells);
    let spaces = cells.saturating_sub(width(&line));
    line + &" ".repeat(spaces)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn controls_become_visible_and_colour_codes_go() {
        assert_eq!(
            harmless("a\tb\r\n\x1b[1;31mred\x1b[0m\rc\x1b]0;title\x07\u{9b}"),
            "a   b\nred\nc␛]0;title␇\u{fffd}"
        );
    }

    #[test]
    fn cuts_fall_between_graphemes() {
        assert_eq!(fit("窑炉温度记录", 6), "窑炉… ");
        assert_eq!(fit("👩‍💻👩‍💻👩‍💻", 5), "👩‍💻👩‍💻…");
        assert_eq!(fit("abc", 3), "abc");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_fits_exactly_and_is_harmless(
            pieces in prop::collection::vec(prop::sample::select(
                &["a", " ", "窑", "👩‍💻", "e\u{301}", "\t", "\r", "\n", "\x1b", "[", "m", "\0", "\u{202e}", "\u{85}", "🇵🇹", "ﾞ"][..],
            ), 0..40),
            cells in 0..30usize,
        ) {
            let line = fit(&pieces.concat(), cells);
            prop_assert_eq!(width(&line), cells);
            prop_assert!(!line.chars().any(is_active));
        }
    }
}
