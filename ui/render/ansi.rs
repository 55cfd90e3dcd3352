//! Styled lines as text with escape codes, for a pager.

use std::fmt::Write;

use ratatui::backend::IntoCrossterm;
use ratatui::style::Style;
use ratatui::text::Line;

/// One line with its line break. Without `styled` it is plain text.
pub fn to_ansi(line: &Line, styled: bool) -> String {
    let mut text = String::new();
    for span in &line.spans {
        let style = line.style.patch(span.style);
        if styled && style != Style::new() {
            let _ = write!(text, "{}", style.into_crossterm().apply(&span.content));
        } else {
            text.push_str(&span.content);
        }
    }
    text.truncate(text.trim_end().len());
    with_basic_colours(&text) + "\n"
}

/// Rewrites the first sixteen of the 256 foreground colours with their classic codes.
pub fn with_basic_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[38;5;");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |mut text, piece| {
        let (digits, rest) = piece.split_at(piece.find([';', 'm']).unwrap_or(0));
        let _ = match digits.parse::<u8>() {
            Ok(colour @ 0..8) => write!(text, "\x1b[{}{rest}", 30 + colour),
            Ok(colour @ 8..16) => write!(text, "\x1b[{}{rest}", 82 + colour),
            _ => write!(text, "\x1b[38;5;{piece}"),
        };
        text
    })
}
