//! The user's editor and clipboard.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use petasos::{Environment, Error, ErrorKind, Result};

use crate::platform::handover;

/// Each program that fills a clipboard, with the variable that shows that it has one to reach.
const CLIPBOARDS: [(&str, Option<&str>); 6] = [
    ("wl-copy", Some("WAYLAND_DISPLAY")),
    ("xclip -selection clipboard", Some("DISPLAY")),
    ("xsel --input --clipboard", Some("DISPLAY")),
    ("pbcopy", None),
    ("termux-clipboard-set", None),
    ("tmux load-buffer -w -", Some("TMUX")),
];

/// Gives the terminal to `$VISUAL` or `$EDITOR` until it exits.
pub fn edit(path: &Path, environment: &Environment) -> Result<()> {
    let line = environment
        .get("VISUAL")
        .or(environment.get("EDITOR"))
        .map_or("vi".into(), |it| it.to_string_lossy());
    let failure = |cause: String| {
        Error::new(ErrorKind::Io, format!("the editor {line} failed"))
            .because(cause)
            .with_hint("set EDITOR to the command of your editor")
    };
    let words = shell_words::split(&line).map_err(|error| failure(error.to_string()))?;
    let (editor, arguments) = words.split_first().ok_or_else(|| failure("it names no program".into()))?;
    match handover::run_while(Command::new(editor).args(arguments).arg(path), |_| ()) {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(failure(format!("it exited with status {}", handover::exit_code(status)))),
        Err(error) => Err(failure(error.to_string())),
    }
}

/// Shows `text` in the editor, as a private file that is gone afterwards. Gives the file if it was changed, which then stays.
pub fn show_in_editor(text: &str, environment: &Environment) -> Result<Option<std::path::PathBuf>> {
    let failure = |error: std::io::Error| Error::io("cannot write a temporary file for the editor", &error);
    let mut file =
        tempfile::Builder::new().prefix("conversation-").suffix(".md").tempfile().map_err(failure)?;
    file.write_all(text.as_bytes()).map_err(failure)?;
    edit(file.path(), environment)?;
    let was_changed = std::fs::read(file.path()).is_ok_and(|now| now != text.as_bytes());
    Ok(was_changed.then(|| file.keep().ok()).flatten().map(|(_, path)| path))
}

/// For terminals that ignore OSC 52. No terminal says whether it does, so both ways are used.
pub fn copy(text: &str, environment: &Environment) {
    let copy_with = |line: &str| {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next()?);
        let mut child = handover::start_apart(
            command.args(words).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()),
        )
        .ok()?;
        let written = child.stdin.take()?.write_all(text.as_bytes());
        child.wait().ok().filter(|status| status.success() && written.is_ok())
    };
    CLIPBOARDS
        .iter()
        .filter(|(_, variable)| variable.is_none_or(|name| environment.get(name).is_some()))
        .find_map(|(line, _)| copy_with(line));
}
