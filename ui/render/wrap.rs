//! Breaking styled text into lines of a given width.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use crate::text;

struct Glyph<'a> {
    text: &'a str,
    style: Style,
    width: usize,
}

pub(super) fn width_of(spans: &[Span]) -> usize {
    spans.iter().map(|span| text::width(&span.content)).sum()
}

/// Wraps at spaces and around wide characters, or anywhere in a word that is too long. The text may be
/// untrusted. There is always at least one line.
pub fn wrap(spans: &[Span], width: usize) -> Vec<Line<'static>> {
    let safe: Vec<_> = spans.iter().map(|span| (text::harmless(&span.content), span.style)).collect();
    let glyphs = safe.iter().flat_map(|(text, style)| {
        text.graphemes(true).map(|text| Glyph { text, style: *style, width: text::grapheme_width(text) })
    });
    let (mut lines, mut line) = (Vec::new(), Vec::<Glyph>::new());
    let (mut used, mut break_at, mut wrapped) = (0, 0, false);
    for glyph in glyphs {
        if glyph.text == "\n" {
            lines.push(join(line.drain(..)));
            (used, break_at, wrapped) = (0, 0, false);
            continue;
        }
        if glyph.width > 1 || glyph.text == " " && line.iter().any(|earlier| earlier.text != " ") {
            break_at = line.len();
        }
        while used + glyph.width > width && !line.is_empty() {
            let end = if break_at > 0 { break_at } else { line.len() };
            lines.push(join(line.drain(..end)));
            line.drain(..line.iter().take_while(|rest| rest.text == " ").count());
            (used, break_at, wrapped) = (line.iter().map(|rest| rest.width).sum(), 0, true);
        }
        if wrapped && line.is_empty() && glyph.text == " " {
            continue;
        }
        used += glyph.width;
        let is_wide = glyph.width > 1;
        line.push(glyph);
        if is_wide {
            break_at = line.len();
        }
    }
    if !(wrapped && line.is_empty()) {
        lines.push(join(line.into_iter()));
    }
    lines
}

fn join<'a>(glyphs: impl Iterator<Item = Glyph<'a>>) -> Line<'static> {
    let mut spans = Vec::<Span>::new();
    for glyph in glyphs {
        match spans.last_mut() {
            Some(last) if last.style == glyph.style => last.content.to_mut().push_str(glyph.text),
            _ => spans.push(Span::styled(glyph.text.to_owned(), glyph.style)),
        }
    }
    spans.into()
}

/// One line of exactly `width` with `right` at its end. The text may be untrusted, and `left` is cut first.
pub fn spread(left: Vec<Span>, right: Vec<Span>, width: usize) -> Line<'static> {
    let right = within(right, width);
    let right_width = width_of(&right);
    let mut spans = within(left, width.saturating_sub(right_width + usize::from(right_width > 0)));
    spans.push(" ".repeat(width.saturating_sub(width_of(&spans) + right_width)).into());
    spans.extend(right);
    spans.into()
}

/// Two columns, of which the left is `width` wide.
pub fn side_by_side(
    left: &[Line<'static>],
    width: usize,
    rule: Span<'static>,
    right: &[Line<'static>],
) -> Vec<Line<'static>> {
    let row = |at: usize| {
        let [left, right] = [left, right].map(|lines| lines.get(at).cloned().unwrap_or_default().spans);
        [spread(left, Vec::new(), width).spans, vec![rule.clone()], right].concat().into()
    };
    (0..left.len().max(right.len())).map(row).collect()
}

fn within(spans: Vec<Span>, mut room: usize) -> Vec<Span<'static>> {
    let fit = |span: Span| {
        let text = text::cut(&span.content, room);
        room -= text::width(&text);
        Span::styled(text, span.style)
    };
    spans.into_iter().map(fit).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn wrapped(text: &str, width: usize) -> Vec<String> {
        wrap(&[text.into()], width).iter().map(Line::to_string).collect()
    }

    #[test]
    fn lines_break_at_spaces_and_between_wide_characters() {
        assert_eq!(wrapped("the kiln is hot", 8), ["the kiln", "is hot"]);
        assert_eq!(wrapped("  indented_and_long\n\nend", 10), ["  indented", "_and_long", "", "end"]);
        assert_eq!(wrapped("a 窑炉温度", 7), ["a 窑炉", "温度"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_line_is_too_wide_and_nothing_is_lost(text in "[ab 窑\né]{0,80}", width in 2..20usize) {
            let lines = wrapped(&text, width);
            prop_assert!(lines.iter().all(|line| text::width(line) <= width));
            prop_assert_eq!(lines.concat().replace(' ', ""), text.replace([' ', '\n'], ""));
        }
    }
}
