//! Styles, named by role. Only the terminal's own sixteen colours are used and most text has none, so
//! the screen suits light and dark backgrounds alike.

use ratatui::style::{Color, Style};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Theme {
    /// Off under `NO_COLOR`, where weight and inversion carry the meaning.
    pub colour: bool,
}

impl Theme {
    pub fn tint(self, colour: Color) -> Style {
        if self.colour { Style::new().fg(colour) } else { Style::new() }
    }

    pub fn faint(self) -> Style {
        if self.colour { self.tint(Color::DarkGray) } else { Style::new().dim() }
    }

    pub fn accent(self) -> Style {
        self.tint(Color::Cyan)
    }

    pub fn selected(self) -> Style {
        self.accent().bold()
    }

    pub fn you(self) -> Style {
        self.tint(Color::Blue).bold()
    }

    pub fn hermes(self) -> Style {
        self.tint(Color::Magenta).bold()
    }

    pub fn code(self) -> Style {
        self.tint(Color::Cyan)
    }

    pub fn good(self) -> Style {
        self.tint(Color::Green)
    }

    pub fn warning(self) -> Style {
        self.tint(Color::Yellow)
    }

    pub fn error(self) -> Style {
        self.tint(Color::Red)
    }

    pub fn hit(self) -> Style {
        self.warning().bold().underlined()
    }

    pub fn current_hit(self) -> Style {
        self.warning().bold().reversed()
    }

    pub fn border(self, focused: bool) -> Style {
        if focused { self.accent() } else { self.faint() }
    }
}
