//! The lines of `serve --stdio`. `docs/formats.md` describes them.

use std::io::{BufRead, Read};
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::SourceId;
use crate::service::{About, Chat, actions, decode, encode, questions};
use crate::{Error, ErrorKind, Result};

/// It changes only if the shape of the lines does. Operations come and go by name.
pub(super) const PROTOCOL: u32 = 1;
pub(super) const LONGEST_LINE: u64 = 256 << 20;
/// A server that has nothing to say sends an empty line this often.
pub(super) const HEARTBEAT: Duration = Duration::from_millis(500);
/// What comes before it is a shell's greeting.
pub(super) const HELLO_START: &[u8] = br#"{"petasos":"#;

#[derive(Serialize, Deserialize)]
pub(super) enum ToServer {
    Open(Open),
    /// Input comes before its request, so that no work begins on half of it.
    Input {
        id: u64,
        data: String,
    },
    /// `work` is read apart, so that a request which is not understood fails alone.
    Request {
        id: u64,
        source: SourceId,
        work: Box<RawValue>,
    },
    Cancel {
        id: u64,
    },
    /// The action's answer has arrived, and its receipt can go.
    Received {
        token: Token,
    },
}

/// The home that the client wants. It travels here, so that no path is on a command line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Open {
    pub home: Option<PathBuf>,
    pub profile: Option<String>,
    pub hermes: Option<PathBuf>,
    pub wait: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Work {
    Ask(questions::Any),
    Act {
        token: Token,
        action: actions::Any,
    },
    /// Gives the answer of an action whose link broke, or null while it runs. One that has not begun never will.
    Outcome {
        token: Token,
    },
    /// Keeps it for `serve --terminal TOKEN`.
    SaveChat {
        token: Token,
        chat: Chat,
    },
}

/// The first line. Its keys are the same in every protocol.
#[derive(Serialize, Deserialize)]
pub(super) struct Hello {
    /// The program's version.
    pub(super) petasos: String,
    pub(super) protocol: u32,
    /// A `Result` of an [`Offer`].
    pub(super) offer: Box<RawValue>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Offer {
    pub(super) operations: Vec<String>,
    pub(super) current: SourceId,
    pub(super) sources: Vec<About>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ToClient {
    pub(super) id: u64,
    pub(super) part: Part,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Part {
    Event(Box<RawValue>),
    Output(String),
    /// A `Result` of the answer.
    Done(Box<RawValue>),
}

/// Names one action. It is safe in a file's name and on a command line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Token(String);

impl Token {
    pub(super) fn random() -> Self {
        Self(format!("{:032x}", fastrand::u128(..)))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Token {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let is_sound = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_sound.then_some(Self(text)).ok_or_else(|| Error::usage("a token has 32 hexadecimal digits"))
    }
}

/// `None` at the end of the input. A line that the end cuts short does not count.
pub(super) fn read_line(input: &mut impl BufRead, longest: u64) -> Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    let length = input
        .take(longest)
        .read_until(b'\n', &mut line)
        .map_err(|error| Error::io("cannot read from the connection", &error))?;
    match line.pop() {
        Some(b'\n') => Ok(Some(line)),
        _ if length as u64 == longest => {
            Err(Error::new(ErrorKind::TooLarge, format!("a line is past the limit of {} MiB", longest >> 20)))
        }
        _ => Ok(None),
    }
}

pub(super) fn raw(value: &impl Serialize) -> Result<Box<RawValue>> {
    decode(&encode(value)?)
}

pub(super) fn to_text(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

pub(super) fn to_bytes(text: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(text).map_err(|error| Error::damaged("this cannot be read").because(error))
}

/// A request is refused if reading it drops a value. A newer client's filter would otherwise spare nothing.
pub(super) fn understood(json: &str) -> Result<Work> {
    let work = decode(json)?;
    match dropped(&decode(json)?, &decode(&encode(&work)?)?) {
        Some(field) => Err(Error::unsupported(format!("the field {field} is unknown"))),
        None => Ok(work),
    }
}

fn dropped(sent: &Value, read: &Value) -> Option<String> {
    let says_nothing =
        |value: &Value| value.is_null() || *value == false || value.as_array().is_some_and(Vec::is_empty);
    match (sent, read) {
        (Value::Object(sent), Value::Object(read)) => {
            sent.iter().find_map(|(name, value)| match read.get(name) {
                Some(read) => dropped(value, read),
                None => (!says_nothing(value)).then(|| name.clone()),
            })
        }
        (Value::Array(sent), Value::Array(read)) => {
            sent.iter().zip(read).find_map(|(sent, read)| dropped(sent, read))
        }
        _ => None,
    }
}
