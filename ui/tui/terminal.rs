//! Taking the terminal, and giving it back with every mode as it was.

use std::fs::File;
use std::io::{self, Write};

use crossterm::clipboard::CopyToClipboard;
use crossterm::cursor::Show;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::Print;
use crossterm::terminal::{
    BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{execute, queue, terminal};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Size;
use ratatui::{Frame, Terminal};

use crate::{platform, render};

/// Buttons and the wheel. Crossterm's own command also reports every move of the pointer.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

/// The terminal in full-screen mode. Dropping it restores the terminal.
pub struct Screen(Terminal<CrosstermBackend<Frames>>);

/// Sends each frame in one write, with the sixteen colours under their own codes. Crossterm spells them
/// as the first of 256, which some terminals lack and others do not take from the user's theme.
struct Frames {
    terminal: File,
    pending: Vec<u8>,
    /// A failure is reported once. Ratatui would print a later one to the closed terminal, and panic.
    has_failed: bool,
}

impl Write for Frames {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let frame = std::mem::take(&mut self.pending);
        let written =
            self.terminal.write_all(render::with_basic_colours(&String::from_utf8_lossy(&frame)).as_bytes());
        written
            .or_else(|error| if std::mem::replace(&mut self.has_failed, true) { Ok(()) } else { Err(error) })
    }
}

impl Screen {
    pub fn enter() -> io::Result<Self> {
        let frames =
            Frames { terminal: platform::terminal_output()?, pending: Vec::new(), has_failed: false };
        let screen = Terminal::new(CrosstermBackend::new(frames))?;
        terminal::enable_raw_mode()?;
        let mut screen = Self(screen);
        let clear = terminal::Clear(terminal::ClearType::All);
        execute!(screen.0.backend_mut(), EnterAlternateScreen, clear, EnableBracketedPaste, Print(MOUSE_ON))?;
        Ok(screen)
    }

    pub fn size(&self) -> io::Result<Size> {
        self.0.size()
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        queue!(self.0.backend_mut(), BeginSynchronizedUpdate)?;
        self.0.draw(draw)?;
        execute!(self.0.backend_mut(), EndSynchronizedUpdate)
    }

    /// Makes the next frame paint every cell.
    pub fn forget(&mut self) -> io::Result<()> {
        let area = self.size()?.into();
        self.0.resize(area)
    }

    /// OSC 52, which also works over SSH.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(self.0.backend_mut(), CopyToClipboard::to_clipboard_from(text))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.0.show_cursor();
        restore();
    }
}

/// Safe to call at any time, from any thread. A terminal that is gone needs no restoring.
pub fn restore() {
    if !terminal::is_raw_mode_enabled().unwrap_or(true) {
        return;
    }
    if let Ok(mut out) = platform::terminal_output() {
        let mouse_off = Print(MOUSE_OFF);
        let _ = execute!(
            out,
            EndSynchronizedUpdate,
            mouse_off,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            Show
        );
    }
    let _ = terminal::disable_raw_mode();
}

/// After a panic on any thread, restores the terminal before the message is printed, and ends the process.
pub fn restore_on_panic() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        print(panic);
        tracing::error!(place = panic.location().map(ToString::to_string), "petasos panicked");
        crate::platform::signals::exit_now(101);
    }));
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::*;

    /// The test starts itself in a pseudo-terminal, and panics there.
    #[test]
    fn a_panic_on_any_thread_restores_the_terminal_before_its_message() {
        const INNER: &str = "PETASOS_TEST_PANIC";
        if std::env::var_os(INNER).is_some() {
            restore_on_panic();
            let _screen = Screen::enter().unwrap();
            let _ = std::thread::spawn(|| panic!("a worker failed")).join();
            return;
        }
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["a_panic_on_any_thread", "--nocapture"]);
        command.env(INNER, "1");
        let mut child = pair.slave.spawn_command(command).unwrap();
        drop(pair.slave);
        let mut output = String::new();
        pair.master.try_clone_reader().unwrap().read_to_string(&mut output).unwrap();

        assert_eq!(child.wait().unwrap().exit_code(), 101);
        let (before, _) = output.split_once("a worker failed").unwrap();
        assert!(before.contains(MOUSE_OFF) && before.contains("\x1b[?1049l"), "{output:?}");
        assert!(format!("{:?}", pair.master.get_termios().unwrap().local_flags).contains("ICANON"));
    }
}
