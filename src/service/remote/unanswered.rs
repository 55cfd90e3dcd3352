//! Actions whose link broke before their answer came. Each action is noted on this machine before it is sent, until its
//! host has told the outcome. The process that waits for an answer holds a lock on the note.

use std::fs;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Host;
use super::link::Link;
use super::protocol::{Token, Work};
use super::receipts::KEPT_FOR;
use super::source::exchange;
use crate::model::SourceId;
use crate::service::{Call, Event, decode};
use crate::store::{FileLock, IfUnsupported};
use crate::{Cancel, Error, ErrorKind, Result, versioned};

const VERSION: u32 = 1;
const LOOK_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
struct Note {
    version: u32,
    host: String,
    token: Token,
    operation: String,
    at: f64,
}

fn folder(host: &Host) -> PathBuf {
    host.0.state.join("unanswered")
}

/// `set title` for `SetTitle`.
fn in_words(operation: &str) -> String {
    let spaced = operation
        .chars()
        .flat_map(|letter| letter.is_uppercase().then_some(' ').into_iter().chain(letter.to_lowercase()));
    spaced.skip(1).collect()
}

/// `None` while the action still runs.
fn outcome(link: &Link, token: &Token, cancel: &Cancel) -> Result<Option<Box<RawValue>>> {
    let work = Work::Outcome { token: token.clone() };
    let answer = exchange(link, &SourceId::default(), work, &mut Call::new(cancel.clone(), drop), None);
    decode(answer.map_err(|it| it.error)?.get())?
}

/// An action that is under way.
pub(super) struct Pending<'a> {
    host: &'a Host,
    pub(super) token: Token,
    /// A full disk here must not keep anyone from acting there, so it can be missing.
    note: Option<FileLock>,
}

impl<'a> Pending<'a> {
    pub(super) fn note(host: &'a Host, operation: &str) -> Self {
        let (token, at) = (Token::random(), host.0.local.clock.now());
        let note = Note {
            version: VERSION,
            host: host.name().into(),
            token: token.clone(),
            operation: operation.into(),
            at,
        };
        let lock = FileLock::try_take(&folder(host).join(token.as_str()), IfUnsupported::GoOn).ok().flatten();
        Self { host, token, note: lock.filter(|lock| serde_json::to_writer(&lock.file, &note).is_ok()) }
    }

    /// Its outcome is known.
    pub(super) fn settle(self) {
        let _ = fs::remove_file(folder(self.host).join(self.token.as_str()));
    }

    /// Connects again, and waits for the answer that the action has left there.
    pub(super) fn recover(self, broken: Error, call: &mut Call) -> Result<Box<RawValue>> {
        let unknown = broken.context(format!(
            "the connection to {} broke during an action, so its outcome is unknown",
            self.host.name()
        ));
        (call.tell)(Event::Warning(unknown.clone().with_hint("petasos connects again to find out")));
        let answer = self.host.link(&call.cancel).and_then(|link| {
            loop {
                match outcome(&link, &self.token, &call.cancel)? {
                    Some(answer) => return Ok(answer),
                    None => thread::sleep(LOOK_INTERVAL),
                }
            }
        });
        let hint = match self.note {
            Some(_) => {
                "do not repeat it yet: petasos will report how it ended when it next reaches that host"
            }
            None => "check the result on that host before you repeat it",
        };
        answer.inspect(|_| self.settle()).map_err(|_| unknown.of_kind(ErrorKind::Incomplete).with_hint(hint))
    }
}

/// Adds to the host's news how each of its noted actions has ended.
pub(super) fn find_out(host: &Host, link: &Link, cancel: &Cancel) {
    for path in fs::read_dir(folder(host)).into_iter().flatten().flatten().map(|file| file.path()) {
        let note =
            fs::read(&path).ok().and_then(|bytes| versioned::parse::<Note>(&path, &bytes, VERSION, "").ok());
        let Some(note) = note.filter(|note| {
            note.host == host.name() && FileLock::is_held(&path) != Some(true) && path.exists()
        }) else {
            continue;
        };
        let clock = &host.0.local.clock;
        let news = |what: &str| {
            let at = clock.local(note.at).strftime("%-d %b %H:%M").to_string();
            let verb = in_words(&note.operation);
            let during = format!("during which the connection to {} broke", note.host);
            Error::new(ErrorKind::Incomplete, format!("the request to {verb} at {at}, {during}, {what}"))
        };
        let (told, is_over) = match outcome(link, &note.token, cancel)
            .map(|it| it.map(|answer| decode::<Result<IgnoredAny>>(answer.get())))
        {
            Err(_) => continue,
            Ok(None) => (news("is still running"), false),
            _ if clock.now() - note.at > KEPT_FOR.as_secs_f64() => {
                (news("is too long ago for its outcome to be known"), true)
            }
            Ok(Some(Ok(Ok(_)))) => (news("was carried out"), true),
            Ok(Some(Ok(Err(error)) | Err(error))) => (news("did not succeed").because(error), true),
        };
        let mut all = host.0.news.lock();
        all.retain(|earlier| *earlier != news("is still running"));
        all.push(told);
        if is_over {
            let _ = fs::remove_file(&path);
        }
    }
}
