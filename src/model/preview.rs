//! How a conversation began and how it ended, in one line each.

use super::{Parts, content, secrets};

const OPENING_CHARACTERS: usize = 200;

#[derive(Clone, Debug, Default)]
pub(crate) struct Opening {
    /// Enough to fill a wide column.
    pub(crate) text: String,
    /// Cut as `hermes sessions list` cuts it, at 60 characters.
    pub(crate) preview: String,
}

impl Opening {
    /// `None` if the row has nothing that a person said.
    pub(crate) fn from_prompt(stored: String) -> Option<Self> {
        let (text, attachments) = content::decode(stored);
        let said = Parts::of_prompt(&text).said;
        // Masked before it is cut, so that no part of a key is left. None is longer than this.
        let said = &*secrets::mask(&said[..said.floor_char_boundary(4_096)]);
        let start: String = said.trim_start().chars().take(OPENING_CHARACTERS).collect();
        let text = match attachments.first() {
            Some(attachment) if start.is_empty() => format!("[{}]", attachment.kind),
            _ => start.split_whitespace().collect::<Vec<_>>().join(" "),
        };
        (!text.is_empty()).then(|| Self { text, preview: as_hermes_lists(said) })
    }
}

fn as_hermes_lists(said: &str) -> String {
    let line: String =
        said.chars().take(63).map(|c| if matches!(c, '\r' | '\n') { ' ' } else { c }).collect();
    let line = line.trim();
    match line.char_indices().nth(60) {
        Some((cut, _)) => format!("{}...", &line[..cut]),
        None => line.to_owned(),
    }
}

/// The first line of a reply that says something, with keys masked.
pub(crate) fn first_line(text: &str) -> String {
    let text = secrets::mask(&text[..text.floor_char_boundary(4_096)]);
    let line = text
        .lines()
        .map(str::trim)
        .find(|line| line.contains(char::is_alphanumeric) && !line.starts_with("```"));
    line.unwrap_or_default().trim_start_matches("# ").chars().take(OPENING_CHARACTERS).collect()
}
