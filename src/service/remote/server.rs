//! `serve`: the service for a petasos on another machine.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::RawValue;

use super::protocol::{
    self, HEARTBEAT, Hello, LONGEST_LINE, Offer, Open, PROTOCOL, Part, ToClient, ToServer, Token, Work, raw,
};
use super::receipts::Receipts;
use crate::model::SourceId;
use crate::service::{
    About, Call, Capability, Chat, Service, Source, Sources, actions, decode, encode, questions,
};
use crate::{Cancel, Error, OnPath, Result, files};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const MOST_AT_ONCE: usize = 128;
const LOOK_INTERVAL: Duration = Duration::from_millis(50);
const READ_ONLY: &str =
    "it is served with --read-only, so only reading works. Run this on that machine itself";

pub struct Server {
    /// The folder for receipts, outside any Hermes home.
    pub state: PathBuf,
    pub read_only: bool,
    pub cancel: Cancel,
}

/// A line, and who waits until it is written.
type Outgoing = (String, Option<Sender<()>>);

/// The requests that are under way, each with whether it is an action.
type Running = Mutex<HashMap<u64, (Cancel, bool)>>;

struct Connection<'a> {
    server: &'a Server,
    service: Service,
    sources: Sources,
    lines: Sender<Outgoing>,
    running: Running,
}

impl Server {
    /// Serves until the input ends and all work is done. `open` gives the service and the profiles to offer.
    pub fn serve(
        &self,
        input: impl Read + Send + 'static,
        output: impl Write + Send + 'static,
        open: impl FnOnce(Open) -> Result<(Service, Sources)>,
    ) -> Result<()> {
        let (received, requests) = mpsc::sync_channel(2);
        thread::spawn(move || {
            let mut input = BufReader::new(input);
            let lines = std::iter::from_fn(|| protocol::read_line(&mut input, LONGEST_LINE).transpose());
            let lines = lines.filter(|line| !line.as_ref().is_ok_and(|it| it.trim_ascii().is_empty()));
            lines.map(|line| decode(&String::from_utf8_lossy(&line?))).try_for_each(|it| received.send(it))
        });
        let opened = match requests.recv() {
            Ok(Ok(ToServer::Open(wanted))) => open(wanted),
            Ok(_) => Err(Error::usage("the first line must be Open")
                .with_hint("`petasos --host NAME` starts this command by itself")),
            Err(_) => return Ok(()),
        };
        let offer = opened.as_ref().map(|(service, sources)| self.offer(service, sources));
        let hello = Hello { petasos: VERSION.into(), protocol: PROTOCOL, offer: raw(&offer)? };
        let (lines, outgoing) = mpsc::channel();
        let _ = lines.send((encode(&hello)?, None));
        let writer = thread::spawn(move || write_lines(&outgoing, output));
        let served = opened.and_then(|(service, sources)| {
            Connection { server: self, service, sources, lines: lines.clone(), running: Running::default() }
                .run(&requests, || writer.is_finished())
        });
        drop(lines);
        let _ = writer.join();
        served
    }

    fn offer(&self, service: &Service, sources: &Sources) -> Offer {
        let about = |source: &Source| match self.read_only {
            true => About {
                capabilities: vec![Capability::Browse],
                limit: Some(READ_ONLY.into()),
                ..About::clone(source)
            },
            false => About::clone(source),
        };
        Offer {
            operations: [questions::NAMES, actions::NAMES].concat().into_iter().map(Into::into).collect(),
            current: service.catalog().current().id.clone(),
            sources: sources.iter().map(about).collect(),
        }
    }

    /// The home and the chat that a client has left for `serve --terminal`. They can be taken once.
    pub fn take_chat(&self, token: &str) -> Result<(PathBuf, Chat)> {
        let path = chat_path(&self.state, &token.to_owned().try_into()?);
        let saved = fs::read_to_string(&path).on_path("read", &path)?;
        fs::remove_file(&path).on_path("remove", &path).and_then(|()| decode(&saved))
    }
}

fn chat_path(state: &Path, token: &Token) -> PathBuf {
    Receipts::in_folder(state).path(token).with_extension("chat")
}

fn write_lines(outgoing: &Receiver<Outgoing>, mut output: impl Write) -> io::Result<()> {
    loop {
        let (line, waiter) = match outgoing.recv_timeout(HEARTBEAT) {
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            next => next.unwrap_or_default(),
        };
        output.write_all((line + "\n").as_bytes()).and_then(|()| output.flush())?;
        waiter.inspect(|waiter| _ = waiter.send(()));
    }
}

impl Connection<'_> {
    fn run(&self, requests: &Receiver<Result<ToServer>>, is_cut: impl Fn() -> bool) -> Result<()> {
        let mut inputs = HashMap::new();
        thread::scope(|scope| {
            let outcome = loop {
                let taken = match requests.recv_timeout(LOOK_INTERVAL) {
                    _ if self.server.cancel.is_cancelled() || is_cut() => break Ok(()),
                    Ok(message) => message.and_then(|message| self.take(message, &mut inputs, scope)),
                    Err(RecvTimeoutError::Timeout) => Ok(()),
                    Err(RecvTimeoutError::Disconnected) => break Ok(()),
                };
                if taken.is_err() {
                    break taken;
                }
            };
            // An action runs to its end although nobody listens any more, and its receipt tells how it went.
            while !self.running.lock().is_empty() {
                let is_stopped =
                    |is_action: bool| self.server.cancel.is_cancelled() || !is_action && is_cut();
                self.running.lock().values().filter(|it| is_stopped(it.1)).for_each(|it| it.0.cancel());
                thread::sleep(LOOK_INTERVAL);
            }
            outcome
        })
    }

    fn take<'scope>(
        &'scope self,
        message: ToServer,
        inputs: &mut HashMap<u64, io::Result<File>>,
        scope: &'scope thread::Scope<'scope, '_>,
    ) -> Result<()> {
        match message {
            ToServer::Open(_) => return Err(Error::usage("only the first line can be Open")),
            ToServer::Received { .. } | ToServer::Input { .. } if self.server.read_only => {}
            ToServer::Received { token } => {
                drop(fs::remove_file(Receipts::in_folder(&self.server.state).path(&token)))
            }
            ToServer::Input { id, data } => {
                let (bytes, file) =
                    (protocol::to_bytes(&data)?, inputs.remove(&id).unwrap_or_else(tempfile::tempfile));
                inputs.insert(id, file.and_then(|mut file| file.write_all(&bytes).map(|()| file)));
            }
            ToServer::Cancel { id } => {
                inputs.remove(&id);
                self.running.lock().get(&id).inspect(|(cancel, _)| cancel.cancel());
            }
            ToServer::Request { id, source, work } => {
                let (input, cancel) = (inputs.remove(&id), Cancel::default());
                let work = self.admit(id, work.get(), &cancel);
                let Ok(work) = work.inspect_err(|error| self.refuse(id, error)) else { return Ok(()) };
                scope.spawn(move || {
                    let answer = self.answer(id, &source, work, input, cancel);
                    self.running.lock().remove(&id);
                    answer.map_or_else(
                        |error| self.refuse(id, &error),
                        |answer| self.send(id, Part::Done(answer), None),
                    );
                });
            }
        }
        Ok(())
    }

    fn admit(&self, id: u64, json: &str, cancel: &Cancel) -> Result<Work> {
        let work = protocol::understood(json).map_err(|error| {
            Error::unsupported(format!("petasos {VERSION} does not understand this request"))
                .because(error.cause().unwrap_or(error.message()))
                .with_hint("install the same version of petasos on both machines")
        })?;
        let mut running = self.running.lock();
        match &work {
            Work::Ask(questions::Any::Export(questions::Export { path: Some(_), .. })) => {
                Err(Error::usage("an export goes to the client, and to no file here"))
            }
            work if self.server.read_only
                && !matches!(work, Work::Ask(it) if it.needs() == Capability::Browse) =>
            {
                Err(Error::unsupported("that cannot be done here").because(READ_ONLY))
            }
            _ if running.len() >= MOST_AT_ONCE || running.contains_key(&id) => {
                Err(Error::busy("too many requests are running, or this request id is in use"))
            }
            _ => {
                running.insert(id, (cancel.clone(), matches!(work, Work::Act { .. })));
                Ok(work)
            }
        }
    }

    fn answer(
        &self,
        id: u64,
        source: &SourceId,
        work: Work,
        input: Option<io::Result<File>>,
        cancel: Cancel,
    ) -> Result<Box<RawValue>> {
        let source = self
            .sources
            .iter()
            .find(|it| it.id == *source)
            .ok_or_else(|| Error::not_found("that profile is no longer there"));
        let mut output = Output(self, id);
        let mut call = Call::paced(cancel, move |event| {
            if let Ok(event) = raw(&event) {
                self.send(id, Part::Event(event), None);
            }
        });
        let input = input
            .map(|file| file.and_then(|mut file| file.rewind().map(|()| Box::new(file) as _)))
            .transpose();
        call.input = input.map_err(|error| Error::io("cannot keep a temporary copy of the input", &error))?;
        call.output = Some(&mut output);
        let receipts = Receipts::in_folder(&self.server.state);
        match work {
            Work::Ask(question) => raw(&source?.answer(question, &mut call)),
            Work::Act { token, action } => {
                let answer = receipts.once(&token, || {
                    raw(&source.and_then(|it| self.service.perform(it, action, &mut call)))
                })?;
                answer.ok_or_else(|| Error::conflict("that action is running already"))
            }
            Work::Outcome { token } => {
                let unbegun =
                    Error::busy("the connection broke before the action began, and nothing was changed")
                        .with_hint("try again");
                succeeded(&receipts.once(&token, || raw(&Err::<(), _>(unbegun)))?)
            }
            Work::SaveChat { token, chat } => {
                let path = chat_path(&self.server.state, &token);
                files::make_private_folder(files::folder_of(&path))?;
                succeeded(&files::replace(&path, encode(&(&source?.home, chat))?.as_bytes())?)
            }
        }
    }

    fn refuse(&self, id: u64, error: &Error) {
        if let Ok(answer) = raw(&Err::<(), _>(error)) {
            self.send(id, Part::Done(answer), None);
        }
    }

    /// This never waits, since the caller may hold a lock on a store.
    fn send(&self, id: u64, part: Part, waiter: Option<Sender<()>>) {
        let _ = encode(&ToClient { id, part }).map(|line| self.lines.send((line, waiter)));
    }
}

fn succeeded(answer: &impl Serialize) -> Result<Box<RawValue>> {
    raw(&Ok::<_, Error>(answer))
}

/// An export goes no faster than the link takes it.
struct Output<'a>(&'a Connection<'a>, u64);

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (waiter, written) = mpsc::channel();
        self.0.send(self.1, Part::Output(protocol::to_text(bytes)), Some(waiter));
        written.recv().map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
