//! Styles, named by role. By default only the terminal's own sixteen colours are used and most text has
//! none, so the screen suits light and dark backgrounds alike.

use ratatui::style::{Color, Style};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Accent,
    Faint,
    You,
    Hermes,
    Code,
    Good,
    Warning,
    Error,
    Match,
}

/// Each role's name in the settings file, and what it colours.
pub const ROLES: [(&str, Role, &str); 9] = [
    ("accent", Role::Accent, "the selection, the pane in focus, and keys in the help"),
    ("faint", Role::Faint, "times, borders and hints; comments in code"),
    ("you", Role::You, "your name in a transcript; names in code"),
    ("hermes", Role::Hermes, "Hermes' name; keywords in code"),
    ("code", Role::Code, "code within a sentence"),
    ("good", Role::Good, "what is done or running; strings in code"),
    ("warning", Role::Warning, "warnings and pins; constants in code"),
    ("error", Role::Error, "failures"),
    ("match", Role::Match, "what a search found"),
];

/// A colour for each role, in their order. Where there is none, weight and inversion carry the meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Theme([Option<Color>; ROLES.len()]);

pub const THEMES: [(&str, Theme); 4] = [
    ("terminal", Theme::TERMINAL),
    ("dark", Theme::of_256([80, 245, 111, 176, 116, 114, 179, 203, 221])),
    ("light", Theme::of_256([24, 242, 26, 90, 23, 28, 130, 160, 166])),
    ("mono", Theme::MONO),
];

impl Theme {
    pub const MONO: Self = Self([None; ROLES.len()]);
    pub const TERMINAL: Self = Self([
        Some(Color::Cyan),
        Some(Color::DarkGray),
        Some(Color::Blue),
        Some(Color::Magenta),
        Some(Color::Cyan),
        Some(Color::Green),
        Some(Color::Yellow),
        Some(Color::Red),
        Some(Color::Yellow),
    ]);

    /// The 256 colours reach more terminals than RGB does.
    const fn of_256(numbers: [u8; ROLES.len()]) -> Self {
        let (mut theme, mut role) = (Self::MONO, 0);
        while role < numbers.len() {
            theme.0[role] = Some(Color::Indexed(numbers[role]));
            role += 1;
        }
        theme
    }

    pub fn set(&mut self, role: Role, colour: Color) {
        self.0[role as usize] = Some(colour);
    }

    pub fn colours(self, role: Role) -> bool {
        self.0[role as usize].is_some()
    }

    pub fn tint(self, role: Role) -> Style {
        self.0[role as usize].map_or(Style::new(), |colour| Style::new().fg(colour))
    }

    pub fn faint(self) -> Style {
        if self.colours(Role::Faint) { self.tint(Role::Faint) } else { Style::new().dim() }
    }

    pub fn accent(self) -> Style {
        self.tint(Role::Accent)
    }

    pub fn selected(self) -> Style {
        self.accent().bold()
    }

    pub fn you(self) -> Style {
        self.tint(Role::You).bold()
    }

    pub fn hermes(self) -> Style {
        self.tint(Role::Hermes).bold()
    }

    pub fn code(self) -> Style {
        self.tint(Role::Code)
    }

    pub fn good(self) -> Style {
        self.tint(Role::Good)
    }

    pub fn warning(self) -> Style {
        self.tint(Role::Warning)
    }

    pub fn error(self) -> Style {
        self.tint(Role::Error)
    }

    pub fn hit(self) -> Style {
        self.tint(Role::Match).bold().underlined()
    }

    pub fn current_hit(self) -> Style {
        self.tint(Role::Match).bold().reversed()
    }

    pub fn border(self, focused: bool) -> Style {
        if focused { self.accent() } else { self.faint() }
    }
}
