//! Unix sockets.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

/// Sends one line, and reads one of up to a mebibyte.
pub(crate) fn exchange_line(socket: &Path, line: &str, patience: Duration) -> io::Result<String> {
    let (mut stream, mut answer) = (UnixStream::connect(socket)?, String::new());
    stream.set_read_timeout(Some(patience))?;
    stream.write_all(format!("{line}\n").as_bytes())?;
    BufReader::new(stream.take(1 << 20)).read_line(&mut answer)?;
    Ok(answer)
}
