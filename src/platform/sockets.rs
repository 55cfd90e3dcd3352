//! Unix sockets.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::Cancel;

/// Sends one line, and reads one of up to a mebibyte.
pub(crate) fn exchange_line(
    socket: &Path,
    line: &str,
    timeout: Duration,
    cancel: &Cancel,
) -> io::Result<String> {
    let (mut stream, mut answer, started) = (UnixStream::connect(socket)?, Vec::new(), Instant::now());
    stream.set_read_timeout(Some(Duration::from_millis(100)))?;
    stream.write_all(format!("{line}\n").as_bytes())?;
    let mut reader = BufReader::new(stream.take(1 << 20));
    loop {
        match reader.read_until(b'\n', &mut answer) {
            Err(error)
                if error.kind() == io::ErrorKind::WouldBlock
                    && started.elapsed() < timeout
                    && !cancel.is_cancelled() => {}
            read => return read.map(|_| String::from_utf8_lossy(&answer).into_owned()),
        }
    }
}
