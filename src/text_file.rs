//! From the bytes of a file, as editors save them, to text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, ErrorKind, OnPath, Result, files};

const MAX_BYTES: u64 = 4 << 20;

pub(crate) struct Decoded {
    pub(crate) text: String,
    /// Some bytes were not UTF-8, and have become U+FFFD.
    pub(crate) is_lossy: bool,
}

/// The text of a settings file of up to 4 MiB, Hermes' or ours, or `None` if there is none. Its lines end
/// in `\n`, and bytes that make no sense have become U+FFFD.
pub fn read_settings_file(path: &Path) -> Result<Option<String>> {
    Ok(read(path)?.map(|decoded| decoded.text))
}

pub(crate) fn read(path: &Path) -> Result<Option<Decoded>> {
    let Some(file) = files::if_present(File::open(path)).on_path("read", path)? else { return Ok(None) };
    let mut bytes = Vec::new();
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes).on_path("read", path)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::new(ErrorKind::TooLarge, format!("{} is too large", path.display()))
            .because(format!("the limit for a settings file is {} MiB", MAX_BYTES >> 20))
            .with_hint("check that it is the right file"));
    }
    let mut decoded = Vec::new();
    as_utf8(&bytes, &*bytes, path)?.read_to_end(&mut decoded).on_path("read", path)?;
    let (text, is_lossy) = (String::from_utf8_lossy(&decoded), str::from_utf8(&decoded).is_err());
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // A byte order mark can also stand where files were joined.
    let text = text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
    Ok(Some(Decoded { text, is_lossy }))
}

/// The files that we read begin with an ASCII character, so UTF-16 shows itself even without a byte order mark.
pub(crate) fn utf16_in(start: &[u8]) -> Option<&'static Encoding> {
    match start {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => Some(UTF_16BE),
        _ => None,
    }
}

/// Reads `source`, which begins with `start`, as UTF-8. Bytes that make no sense pass, for the caller to name.
pub(crate) fn as_utf8<R: Read>(start: &[u8], source: R, path: &Path) -> Result<impl Read + use<R>> {
    if let [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] = start {
        let refusal = Error::unsupported(format!("cannot read {}", path.display()));
        return Err(refusal.because("it is UTF-32").with_hint("save it as UTF-8"));
    }
    let mut decoder = DecodeReaderBytesBuilder::new();
    Ok(decoder.encoding(utf16_in(start)).utf8_passthru(true).strip_bom(true).build(source))
}
