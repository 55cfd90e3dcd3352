//! The real binary in a pseudo-terminal, read back through a terminal emulator.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{Sandbox, wait_until};

pub mod key {
    pub const UP: &str = "\x1b[A";
    pub const DOWN: &str = "\x1b[B";
    pub const END: &str = "\x1b[F";
    pub const ENTER: &str = "\r";
    pub const TAB: &str = "\t";
    pub const SHIFT_TAB: &str = "\x1b[Z";
    /// In the form that cannot be taken for the start of the next key.
    pub const ESC: &str = "\x1b[27u";
    pub const F1: &str = "\x1bOP";
    pub const CTRL_C: &str = "\x03";
    pub const CTRL_Z: &str = "\x1a";
}

struct Emulator {
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    emulator: Arc<Mutex<Emulator>>,
}

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap()
}

impl Terminal {
    pub fn petasos(sandbox: &Sandbox, arguments: &[&str], size: (u16, u16)) -> Self {
        Self::start(sandbox, env!("CARGO_BIN_EXE_petasos"), arguments, size)
    }

    pub fn start(sandbox: &Sandbox, program: &str, arguments: &[&str], (cols, rows): (u16, u16)) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.env_clear();
        command.cwd(sandbox.path("work"));
        sandbox.variables().iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();
        let parser = vt100::Parser::new(cells(rows), cells(cols), 0);
        let emulator = Arc::new(Mutex::new(Emulator { parser, bytes: Vec::new() }));
        let (mut output, fed) = (pair.master.try_clone_reader().unwrap(), emulator.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            // Linux can report the end of a pseudo-terminal just ahead of the program's last bytes.
            for _ in 0..2 {
                while let Ok(count @ 1..) = output.read(&mut buffer) {
                    let mut emulator = fed.lock().unwrap();
                    emulator.parser.process(&buffer[..count]);
                    emulator.bytes.extend(&buffer[..count]);
                }
            }
        });
        Self { keyboard: pair.master.take_writer().unwrap(), master: pair.master, child, emulator }
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Types a line, and presses Enter.
    pub fn enter(&mut self, line: &str) -> &mut Self {
        self.send(line).send(key::ENTER)
    }

    /// The screen's text, one line for each row.
    pub fn screen(&self) -> String {
        self.inspect(|screen| {
            screen.rows(0, screen.size().1.get()).map(|row| row.trim_end().to_owned() + "\n").collect()
        })
    }

    pub fn inspect<T>(&self, look: impl FnOnce(&vt100::Screen) -> T) -> T {
        look(self.emulator.lock().unwrap().parser.screen())
    }

    /// All that the program has written, escape codes included.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.emulator.lock().unwrap().bytes).into_owned()
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(&format!("the screen shows {text:?}"), |terminal| terminal.screen().contains(text))
    }

    #[track_caller]
    pub fn sees_no(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?} is gone"), |terminal| !terminal.screen().contains(text))
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, happened: impl Fn(&Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + Duration::from_secs(45);
        while !happened(self) {
            assert!(Instant::now() < deadline, "gave up waiting until {what}:\n{}", self.screen());
            std::thread::sleep(Duration::from_millis(10));
        }
        self
    }

    /// The same in a real Hermes, which takes an Enter that comes at once for part of a paste.
    #[track_caller]
    pub fn tell_hermes(&mut self, line: &str) -> &mut Self {
        self.send(line).sees(&format!("❯ {line}"));
        std::thread::sleep(std::time::Duration::from_millis(300));
        self.send(key::ENTER)
    }

    /// Waits until a real Hermes has finished its turn.
    #[track_caller]
    pub fn waits_for_a_prompt(&mut self) -> &mut Self {
        self.until("Hermes is idle again", |it| {
            let screen = it.screen();
            screen
                .trim_end()
                .lines()
                .rev()
                .take(3)
                .any(|line| line.trim_start().starts_with('❯') && !line.contains("interrupt"))
        })
    }

    pub fn resize(&mut self, (cols, rows): (u16, u16)) -> &mut Self {
        self.emulator.lock().unwrap().parser.set_size(cells(rows), cells(cols));
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        kill(Pid::from_raw(self.pid() as i32), signal).unwrap();
        self
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        wait_until("the program exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().exit_code()
    }

    /// Whether every mode that a full-screen program sets is off again.
    pub fn is_restored(&self) -> bool {
        let modes = format!("{:?}", self.master.get_termios().unwrap().local_flags);
        modes.contains("ICANON")
            && self.inspect(|screen| {
                !screen.alternate_screen()
                    && !screen.hide_cursor()
                    && !screen.bracketed_paste()
                    && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
            })
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = kill(Pid::from_raw(self.pid() as i32), Signal::SIGKILL);
            let _ = self.child.wait();
        }
    }
}
