//! The real binary in a pseudo-terminal: the TUI, and what commands show only there.

mod browsing;
mod commands;
mod leaving;
mod long_commands;

use crate::support::{Sandbox, Terminal};

fn browse(sandbox: &Sandbox) -> Terminal {
    let mut terminal = Terminal::petasos(sandbox, &[], (120, 32));
    terminal.sees("petasos");
    terminal
}

impl Terminal {
    #[track_caller]
    fn selects(&mut self, label: &str) -> &mut Self {
        self.until(&format!("{label:?} is selected"), |terminal| {
            terminal.screen().lines().any(|line| {
                line.starts_with("│▌") && line.split('│').nth(1).is_some_and(|row| row.contains(label))
            })
        })
    }
}
