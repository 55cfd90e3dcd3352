//! A settings file as editors save them: with a byte order mark, any kind of line end, or as UTF-16.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::OnPath;
use crate::{Error, ErrorKind, Result, files};

const MAX_BYTES: u64 = 4 << 20;

pub(super) struct Decoded {
    pub(super) text: String,
    /// Some bytes were not UTF-8, and have become U+FFFD.
    pub(super) is_lossy: bool,
}

/// The text of a settings file of up to 4 MiB, Hermes' or ours, or `None` if there is none. Its lines end
/// in `\n`, and bytes that make no sense have become U+FFFD.
pub fn read_settings_file(path: &Path) -> Result<Option<String>> {
    Ok(read(path)?.map(|decoded| decoded.text))
}

pub(super) fn read(path: &Path) -> Result<Option<Decoded>> {
    let Some(file) = files::if_present(File::open(path)).on_path("read", path)? else { return Ok(None) };
    let mut bytes = Vec::new();
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes).on_path("read", path)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::new(ErrorKind::TooLarge, format!("{} is too large", path.display()))
            .because(format!("the limit for a settings file is {} MiB", MAX_BYTES >> 20))
            .with_hint("check that it is the right file"));
    }
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    // Such a file begins with an ASCII character, so UTF-16 shows itself even without a byte order mark.
    let (text, is_lossy) = match bytes.as_slice() {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err(Error::new(ErrorKind::Unsupported, format!("cannot read {}", path.display()))
                .because("it is UTF-32")
                .with_hint("save it as UTF-8"));
        }
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => (utf16(u16::from_le_bytes), false),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => (utf16(u16::from_be_bytes), false),
        _ => (String::from_utf8_lossy(&bytes).into_owned(), str::from_utf8(&bytes).is_err()),
    };
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // A byte order mark can also stand where files were joined.
    let text = text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
    Ok(Some(Decoded { text, is_lossy }))
}
