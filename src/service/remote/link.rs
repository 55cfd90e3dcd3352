//! One run of the command that reaches a host. Any number of requests share it.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::diagnosis::with_last_line;
use super::protocol::{self, HELLO_START, Hello, LONGEST_LINE, Offer, PROTOCOL, Part, ToClient, ToServer};
use super::{HostSettings, Route};
use crate::platform::children;
use crate::service::{decode, encode};
use crate::{Cancel, Error, Result};

const LONGEST_GREETING: u64 = 1 << 20;
const STDERR_KEPT: usize = 4 << 10;
const SHORT_WAIT: Duration = Duration::from_millis(2);
const LONG_WAIT: Duration = Duration::from_millis(20);
const TIME_TO_END: Duration = Duration::from_millis(300);
const TIME_TO_EXIT: Duration = Duration::from_secs(2);

pub(super) struct Link {
    shared: Arc<Shared>,
    /// `None` once it is closed.
    lines: Mutex<Option<SyncSender<String>>>,
    writer: JoinHandle<()>,
    last_id: AtomicU64,
    pub(super) unanswered_actions: AtomicU64,
}

struct Shared {
    host: HostSettings,
    child: Mutex<Child>,
    bytes_heard: AtomicU64,
    stderr: Mutex<Vec<u8>>,
    /// With the version of that petasos.
    offer: OnceLock<(String, Offer)>,
    end: OnceLock<(Error, Instant)>,
    requests: Mutex<HashMap<u64, SyncSender<Part>>>,
}

impl Link {
    /// This waits for nothing.
    pub(super) fn start(host: &HostSettings, mut command: Command) -> Result<Self> {
        children::leave_terminal(&mut command);
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let failure = |error| {
            host.unreachable("cannot be reached")
                .because(format!("cannot start {}: {error}", command.get_program().display()))
        };
        let mut child = started.map_err(failure)?;
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(failure(io::ErrorKind::BrokenPipe.into()));
        };
        let (bytes_heard, said, offer, end, requests) = Default::default();
        let shared = Arc::new(Shared {
            host: host.clone(),
            child: child.into(),
            bytes_heard,
            stderr: said,
            offer,
            end,
            requests,
        });
        let (lines, outgoing) = mpsc::sync_channel::<String>(8);
        let writer = thread::spawn(move || {
            drop(outgoing.iter().try_for_each(|line| stdin.write_all(line.as_bytes())))
        });
        let (listener, reader) = (shared.clone(), shared.clone());
        let listener = thread::spawn(move || listener.keep_stderr(stderr));
        thread::spawn(move || {
            let fault = reader.read(stdout).err();
            reader.fail(fault.unwrap_or_else(|| reader.why_ended(&listener)));
        });
        let link = Self {
            shared,
            lines: Some(lines).into(),
            writer,
            last_id: 0.into(),
            unanswered_actions: 0.into(),
        };
        // A command that has ended already says why when it is waited for.
        let _ = link.send(&ToServer::Open(host.open.clone()));
        Ok(link)
    }

    pub(super) fn offer_so_far(&self) -> Option<&(String, Offer)> {
        self.shared.offer.get()
    }

    pub(super) fn offer(&self, cancel: &Cancel) -> Result<&(String, Offer)> {
        let mut silence = Silence::of(self);
        loop {
            match self.offer_so_far() {
                Some(offer) => return Ok(offer),
                None => cancel.check().and_then(|()| silence.sleep())?,
            }
        }
    }

    /// Closes the command's input, at which the other end finishes its work and exits. A host's `command` that
    /// stays is killed, unless an action may still be running in it.
    pub(super) fn close(&self) {
        let Some(lines) = self.lines.lock().take() else { return };
        drop(lines);
        let shared = &self.shared;
        let kill = || shared.fail(shared.host.unreachable("had not answered when petasos ended"));
        if self.offer_so_far().is_none() {
            return kill();
        }
        // The process may be about to end, and the last line must be out by then.
        wait_for(TIME_TO_END, || self.writer.is_finished().then_some(()));
        if matches!(shared.host.route, Route::Command { .. })
            && self.unanswered_actions.load(Ordering::Relaxed) == 0
            && wait_for(TIME_TO_EXIT, || shared.exit_status()).is_none()
        {
            kill();
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.lines.lock().is_none()
    }

    /// Why and when it ended.
    pub(super) fn end(&self) -> Option<&(Error, Instant)> {
        self.shared.end.get()
    }

    pub(super) fn send(&self, message: &ToServer) -> Result<()> {
        let (mut line, mut silence) = (encode(message)? + "\n", Silence::of(self));
        let lines =
            self.lines.lock().clone().ok_or_else(|| self.shared.host.unreachable("is disconnected"))?;
        while let Err(TrySendError::Full(back) | TrySendError::Disconnected(back)) = lines.try_send(line) {
            line = back;
            silence.sleep()?;
        }
        Ok(())
    }

    pub(super) fn new_request(&self) -> Request<'_> {
        let (id, (sender, parts)) = (self.last_id.fetch_add(1, Ordering::Relaxed) + 1, mpsc::sync_channel(4));
        self.shared.requests.lock().insert(id, sender);
        Request { id, parts, silence: Silence::of(self) }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.close();
    }
}

/// What comes back for one request.
pub(super) struct Request<'a> {
    pub(super) id: u64,
    parts: Receiver<Part>,
    silence: Silence<'a>,
}

impl Request<'_> {
    /// `None` if nothing came for a moment. An error means that the link is gone.
    pub(super) fn next_part(&mut self) -> Result<Option<Part>> {
        match self.parts.recv_timeout(LONG_WAIT) {
            Ok(part) => Ok(Some(part)),
            // The last part can come just ahead of the end.
            Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => self
                .silence
                .add(LONG_WAIT)
                .map(|()| None)
                .or_else(|end| self.parts.try_recv().map(Some).map_err(|_| end)),
        }
    }
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        self.silence.link.shared.requests.lock().remove(&self.id);
    }
}

/// How long a host has sent nothing. It adds up waits, since the clock also runs while this process is stopped.
struct Silence<'a> {
    link: &'a Link,
    bytes_heard: u64,
    waited: Duration,
}

impl<'a> Silence<'a> {
    fn of(link: &'a Link) -> Self {
        Self { link, bytes_heard: 0, waited: Duration::ZERO }
    }

    fn sleep(&mut self) -> Result<()> {
        self.add(SHORT_WAIT).map(|()| thread::sleep(SHORT_WAIT))
    }

    fn add(&mut self, wait: Duration) -> Result<()> {
        let shared = &self.link.shared;
        // Until petasos has answered, what comes is no sign of it.
        let heard = shared.offer.get().map_or(0, |_| shared.bytes_heard.load(Ordering::Relaxed));
        self.waited = if std::mem::replace(&mut self.bytes_heard, heard) == heard {
            self.waited + wait
        } else {
            Duration::ZERO
        };
        if self.waited > shared.host.timeout {
            let silent =
                shared.host.unreachable(&format!("has not answered for {} s", shared.host.timeout.as_secs()));
            shared.fail(with_last_line(silent, &shared.said()));
        }
        shared.end.get().map_or(Ok(()), |(why, _)| Err(why.clone()))
    }
}

impl Shared {
    fn read(&self, stdout: impl Read) -> Result<()> {
        let input = &mut BufReader::with_capacity(1 << 16, Counted(stdout, &self.bytes_heard));
        let nonsense =
            |error| self.host.unreachable("has sent something that petasos cannot read").because(error);
        let mut room = LONGEST_GREETING;
        let hello: Hello = loop {
            let too_long =
                |_| self.host.unreachable("has sent over 1 MiB of text in place of petasos' answer");
            let Some(line) = protocol::read_line(input, room).map_err(too_long)? else { return Ok(()) };
            room -= line.len() as u64 + 1;
            if let Some(start) = memchr::memmem::find(&line, HELLO_START) {
                break decode(&String::from_utf8_lossy(&line[start..])).map_err(nonsense)?;
            }
        };
        let other = || {
            let what = format!("has petasos {:.20}, which cannot work with this one", hello.petasos);
            self.host.needs_another_petasos(&what).lasting()
        };
        let offer = decode::<Result<Offer>>(hello.offer.get())
            .ok()
            .filter(|_| hello.protocol == PROTOCOL)
            .ok_or_else(other)?;
        let offer = offer.map_err(|error| {
            error.context(format!("the host {} cannot open its Hermes home", self.host.name))
        })?;
        let _ = self.offer.set((hello.petasos, offer));

        while let Some(line) = protocol::read_line(input, LONGEST_LINE).map_err(nonsense)? {
            if !line.trim_ascii().is_empty() {
                let ToClient { id, part } = decode(&String::from_utf8_lossy(&line)).map_err(nonsense)?;
                let waiter = self.requests.lock().get(&id).cloned();
                waiter.inspect(|waiter| _ = waiter.send(part));
            }
        }
        Ok(())
    }

    fn keep_stderr(&self, mut stderr: impl Read) {
        let mut piece = [0; STDERR_KEPT];
        while let Ok(count @ 1..) = stderr.read(&mut piece) {
            let mut said = self.stderr.lock();
            said.extend(&piece[..count]);
            let surplus = said.len().saturating_sub(STDERR_KEPT);
            said.drain(..surplus);
        }
    }

    fn said(&self) -> String {
        String::from_utf8_lossy(&self.stderr.lock()).into_owned()
    }

    fn exit_status(&self) -> Option<ExitStatus> {
        self.child.lock().try_wait().ok().flatten()
    }

    fn why_ended(&self, listener: &JoinHandle<()>) -> Error {
        let status = wait_for(TIME_TO_END, || self.exit_status());
        // A master connection that ssh leaves behind can keep stderr open.
        wait_for(TIME_TO_END, || listener.is_finished().then_some(()));
        match self.offer.get() {
            Some(_) => with_last_line(self.host.unreachable("has closed the connection"), &self.said()),
            None => self.host.why_not_connected(status.and_then(|it| it.code()), &self.said()),
        }
    }

    fn fail(&self, why: Error) {
        let _ = self.end.set((why, Instant::now()));
        self.requests.lock().clear();
        let mut child = self.child.lock();
        if matches!(child.try_wait(), Ok(None)) {
            children::kill_group(&mut child);
        }
    }
}

fn wait_for<T>(limit: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        match look() {
            None if started.elapsed() < limit => thread::sleep(SHORT_WAIT / 4),
            seen => return seen,
        }
    }
}

struct Counted<'a, R>(R, &'a AtomicU64);

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes).inspect(|count| _ = self.1.fetch_add(*count as u64, Ordering::Relaxed))
    }
}
