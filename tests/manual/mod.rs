//! The settings file, the completions, and the manual against the real program.

mod completions;
pub mod help;
mod hints;
mod imports;
mod resume_command;
mod settings;

use std::fs;
use std::path::PathBuf;

use crate::support::Sandbox;

impl Sandbox {
    /// Writes the settings file where `status` says that it belongs.
    pub fn settings(&self, content: impl AsRef<[u8]>) -> PathBuf {
        let path = PathBuf::from(self.json(&["status"])["settings"].as_str().unwrap());
        assert!(path.starts_with(self.path("user")));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn put_petasos_on_path(&self) {
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_petasos"), self.path("bin/petasos")).unwrap();
    }
}

/// The same text as different editors save it.
pub fn as_editors_save(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let crlf = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    vec![
        ("LF", text.into()),
        ("no last line end", text.trim_end().into()),
        ("CR", text.replace('\n', "\r").into()),
        ("joined files", text.replace('\n', "\n\u{feff}").into()),
        ("UTF-16 LE", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16 BE", utf16(&marked, u16::to_be_bytes)),
        ("UTF-16 with no BOM", utf16(text, u16::to_le_bytes)),
        ("CRLF", crlf.into()),
        ("BOM", marked.into()),
    ]
}
