//! One key with its modifiers, and its name in the settings file and on the screen.

use std::fmt;
use std::str::FromStr;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::wording;

const NAMED: [(&str, KeyCode); 14] = [
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("pgup", KeyCode::PageUp),
    ("pgdn", KeyCode::PageDown),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("enter", KeyCode::Enter),
    ("tab", KeyCode::Tab),
    ("esc", KeyCode::Esc),
    ("space", KeyCode::Char(' ')),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
];

/// What other programs call them.
const ALSO_NAMED: [(&str, KeyCode); 5] = [
    ("pageup", KeyCode::PageUp),
    ("pagedown", KeyCode::PageDown),
    ("return", KeyCode::Enter),
    ("escape", KeyCode::Esc),
    ("del", KeyCode::Delete),
];

const MODIFIERS: [(&str, KeyModifiers); 3] =
    [("ctrl", KeyModifiers::CONTROL), ("alt", KeyModifiers::ALT), ("shift", KeyModifiers::SHIFT)];

/// A character holds its own case, so it never has the Shift modifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl From<KeyEvent> for Key {
    fn from(KeyEvent { code, modifiers, .. }: KeyEvent) -> Self {
        match code {
            KeyCode::BackTab => Self { code: KeyCode::Tab, modifiers: modifiers | KeyModifiers::SHIFT },
            KeyCode::Char(_) => Self { code, modifiers: modifiers - KeyModifiers::SHIFT },
            _ => Self { code, modifiers },
        }
    }
}

impl Key {
    pub fn unshifted(self) -> Self {
        Self { modifiers: self.modifiers - KeyModifiers::SHIFT, ..self }
    }

    /// Whether the input line cannot do without it.
    pub fn is_typed(self) -> bool {
        self.modifiers.is_empty() && matches!(self.code, KeyCode::Char(_) | KeyCode::Backspace)
    }

    pub fn moves_cursor(self) -> bool {
        self.unshifted().modifiers.is_empty()
            && matches!(self.code, KeyCode::Home | KeyCode::End | KeyCode::Left | KeyCode::Right)
    }

    /// `←` for `left`, where a word would read as advice.
    pub fn symbol(self) -> String {
        match self.code {
            _ if !self.modifiers.is_empty() => self.to_string(),
            KeyCode::Left => "←".to_owned(),
            KeyCode::Right => "→".to_owned(),
            KeyCode::Up => "↑".to_owned(),
            KeyCode::Down => "↓".to_owned(),
            _ => self.to_string(),
        }
    }

    /// `Ctrl-O`, `Esc`
    pub fn in_prose(self) -> String {
        let name = self.to_string();
        if name.chars().count() == 1 {
            return name;
        }
        name.split('-').map(wording::capitalised).collect::<Vec<_>>().join("-")
    }

    /// Why a terminal would never report this key.
    fn flaw(self) -> Option<&'static str> {
        let [ctrl, _, shift] = MODIFIERS.map(|(_, modifier)| self.modifiers.contains(modifier));
        match self.code {
            KeyCode::Char('i') if ctrl => Some("terminals send it as tab"),
            KeyCode::Char('m') if ctrl => Some("terminals send it as enter"),
            KeyCode::Char('a'..='z' | ' ') if !shift => None,
            KeyCode::Char(_) if ctrl => {
                Some("terminals send ctrl only with a to z and space, and without shift")
            }
            KeyCode::Char(_) if shift => Some("write the character that shift gives"),
            KeyCode::Tab if !ctrl => None,
            KeyCode::Tab | KeyCode::Enter | KeyCode::Esc | KeyCode::Backspace if ctrl || shift => {
                Some("terminals send it as the plain key")
            }
            _ => None,
        }
    }
}

impl FromStr for Key {
    /// Why it is no key.
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let (mut rest, mut modifiers) = (name, KeyModifiers::NONE);
        while let Some((first, after)) = rest.split_once(['-', '+'])
            && let Some((_, modifier)) = MODIFIERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(first))
        {
            (rest, modifiers) = (after, modifiers | *modifier);
        }
        let lower = rest.to_lowercase();
        let named = NAMED.iter().chain(&ALSO_NAMED).find(|(name, _)| *name == lower);
        let function = lower.strip_prefix('f').and_then(|number| number.parse().ok());
        let code = match (named, function, rest.parse::<char>()) {
            (Some((_, code)), ..) => *code,
            (_, Some(number @ 1..=12), _) => KeyCode::F(number),
            (.., Ok(letter)) if modifiers.contains(KeyModifiers::SHIFT) && letter.is_ascii_alphabetic() => {
                modifiers -= KeyModifiers::SHIFT;
                KeyCode::Char(letter.to_ascii_uppercase())
            }
            // `Ctrl-P` is how people write it, and they mean no Shift.
            (.., Ok(letter)) if !modifiers.is_empty() && !letter.is_control() => {
                KeyCode::Char(letter.to_ascii_lowercase())
            }
            (.., Ok(letter)) if !letter.is_control() => KeyCode::Char(letter),
            _ => {
                let names = NAMED.map(|(name, _)| name).join(", ");
                return Err(format!(
                    "a key is one character, F1 to F12 or one of {names}, with ctrl-, alt- or shift- in front"
                ));
            }
        };
        let key = Self { code, modifiers };
        key.flaw().map_or(Ok(key), |flaw| Err(flaw.to_owned()))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut held = MODIFIERS.iter().filter(|(_, modifier)| self.modifiers.contains(*modifier));
        held.try_for_each(|(name, _)| write!(out, "{name}-"))?;
        match (NAMED.iter().find(|(_, code)| *code == self.code), self.code) {
            (Some((name, _)), _) => out.write_str(name),
            (_, KeyCode::Char(letter @ 'A'..='Z')) if !self.modifiers.is_empty() => {
                write!(out, "shift-{}", letter.to_ascii_lowercase())
            }
            (_, code) => write!(out, "{code}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_spellings_come_to_ours() {
        let spellings = [
            ("Ctrl+P", "ctrl-p"),
            ("shift-g", "G"),
            ("Alt-Shift-P", "alt-shift-p"),
            ("alt--", "alt--"),
            ("-", "-"),
            ("f", "f"),
            ("f5", "F5"),
            ("PageDown", "pgdn"),
            ("ctrl-space", "ctrl-space"),
            ("ж", "ж"),
        ];
        for (theirs, ours) in spellings {
            assert_eq!(theirs.parse::<Key>().unwrap().to_string(), ours);
            assert_eq!(theirs.parse::<Key>(), ours.parse());
        }
    }

    #[test]
    fn keys_that_no_terminal_sends_are_refused() {
        for name in
            ["", "ctrl-", "ctrl-i", "ctrl-1", "ctrl-shift-p", "shift-1", "shift-enter", "F13", "gg", "\t"]
        {
            assert!(name.parse::<Key>().is_err(), "{name:?}");
        }
    }
}
