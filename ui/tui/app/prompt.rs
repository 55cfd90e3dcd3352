//! The one input line.

use crossterm::event::KeyEvent;
use ratatui::style::Style;
use ratatui_textarea::{CursorMove, TextArea};

use super::RowKey;
use crate::text;

/// The longest search. It also keeps a huge paste from slowing every frame.
const MOST_CHARACTERS: usize = 2_048;

/// What the line is being used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A search, or a command if it starts with `/`.
    Search,
    /// A command, while the search is set aside.
    Command,
    /// Text to find in the transcript.
    Find,
}

pub struct Prompt {
    pub editor: TextArea<'static>,
    pub mode: Mode,
    /// The row to go back to if the search is erased again.
    pub before_search: Option<RowKey>,
}

impl Prompt {
    pub fn new(text: &str) -> Self {
        let mut prompt = Self { editor: TextArea::default(), mode: Mode::Search, before_search: None };
        prompt.set(Mode::Search, text);
        prompt
    }

    pub fn text(&self) -> &str {
        self.editor.lines().first().map_or("", String::as_str)
    }

    pub fn set(&mut self, mode: Mode, text: &str) {
        self.editor = TextArea::new(vec![text::one_line(text)]);
        self.editor.set_cursor_line_style(Style::new());
        self.editor.move_cursor(CursorMove::End);
        self.mode = mode;
    }

    /// Pasted text becomes part of the line, and none of it acts as a key. Returns whether all of it fitted.
    pub fn paste(&mut self, pasted: &str) -> bool {
        let room = MOST_CHARACTERS.saturating_sub(self.text().chars().count());
        let pasted = pasted.trim_matches(['\r', '\n']);
        let kept: String = pasted.chars().take(room).collect();
        self.editor.insert_str(text::one_line(&kept));
        kept.len() == pasted.len()
    }

    pub fn edit(&mut self, key: KeyEvent) {
        use ratatui_textarea::{Input, Key};
        match Input::from(key) {
            Input { key: Key::Enter | Key::Tab | Key::Char('\n' | '\r'), .. }
            | Input { key: Key::Char('m' | 'j'), ctrl: true, .. } => {}
            // As in a shell. The editor would take it for undo.
            Input { key: Key::Char('u'), ctrl: true, .. } => _ = self.editor.delete_line_by_head(),
            Input { key: Key::Char(letter), ctrl: false, alt: false, .. } => {
                _ = self.paste(letter.encode_utf8(&mut [0; 4]))
            }
            input => _ = self.editor.input(input),
        }
    }
}
