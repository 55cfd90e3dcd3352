//! What a turn is asked to do, and what it tells on the way and at the end.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Overrides, Usage};
use crate::hermes::Program;
use crate::model::title;
use crate::{Error, ErrorKind, Progress, Result};

/// A longer prompt is refused.
pub const MAX_PROMPT_BYTES: usize = 8 << 20;

/// The conversation that gets the turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Target {
    New,
    /// An exact id, else a title. If neither exists and `create` is set, a new session with this id.
    Resume {
        name: String,
        create: bool,
    },
    /// An existing conversation by name, or else the latest one held in a terminal.
    Continue(Option<String>),
}

/// Who answers the turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum EngineChoice {
    /// The user's real agent, with its tools and memory.
    Hermes(HermesOptions),
    /// petasos calls the model's endpoint itself, and offers it no tools.
    Direct(DirectOptions),
    /// The user's real agent in the gateway that is already running, which saves its start-up.
    Gateway(GatewayOptions),
}

impl EngineChoice {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Hermes(_) => "hermes",
            Self::Direct(_) => "direct",
            Self::Gateway(_) => "gateway",
        }
    }
}

/// How Hermes is run for a turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HermesOptions {
    pub program: Program,
    pub toolsets: Option<String>,
    /// Lets dangerous commands run.
    pub yolo: bool,
    /// Runs Hermes in the conversation's own directory.
    pub restore_cwd: bool,
    /// More arguments for `hermes chat`.
    pub arguments: Vec<OsString>,
}

impl HermesOptions {
    pub fn new(program: Program) -> Self {
        Self { program, toolsets: None, yolo: false, restore_cwd: true, arguments: Vec::new() }
    }
}

/// What is not given here comes from Hermes' `config.yaml` and `.env`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DirectOptions {
    pub base_url: Option<String>,
    /// The name of the variable that holds the key.
    pub api_key_env: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GatewayOptions {
    pub approvals: Approvals,
}

/// What becomes of a dangerous command in the gateway.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Approvals {
    /// If the gateway's settings could let one run all the same, no turn runs.
    #[default]
    Deny,
    Allow,
    /// The gateway's own settings hold, and its questions come as events for a person.
    #[doc(hidden)]
    Ask,
}

/// The gateway's question whether a command may run. Its text is untrusted.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub command: String,
    pub reason: String,
    pub(super) run_id: String,
    pub(super) request_id: Option<String>,
}

/// One turn, for [`run`](super::run()).
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    pub prompt: String,
    pub target: Target,
    pub engine: EngineChoice,
    pub model: Option<String>,
    pub provider: Option<String>,
    pub title: Option<String>,
    pub overrides: Overrides,
    /// The longest that the engine may take. Waiting for the conversation does not count.
    pub timeout: Option<Duration>,
    /// The longest wait behind other turns in the conversation. `None` waits until cancelled.
    pub queue_wait: Option<Duration>,
    /// If the store is damaged, answers without the history and without saving.
    pub best_effort: bool,
    /// Where to report the tokens and the cost, whether or not the turn succeeds.
    pub usage_file: Option<PathBuf>,
    /// Asks Hermes for the reply as it comes, where its release can give that. The other engines always do.
    pub stream: bool,
}

impl Request {
    pub fn new(prompt: impl Into<String>, target: Target, engine: EngineChoice) -> Self {
        let prompt = prompt.into();
        let (model, provider, title, overrides, timeout, queue_wait, best_effort, usage_file) =
            Default::default();
        Self {
            prompt,
            target,
            engine,
            model,
            provider,
            title,
            overrides,
            timeout,
            queue_wait,
            best_effort,
            usage_file,
            stream: false,
        }
    }

    /// Decodes a prompt that was read from a file or a pipe. One byte past the limit is enough to read.
    pub fn prompt_from(bytes: Vec<u8>) -> Result<String> {
        check_length(bytes.len())?;
        String::from_utf8(bytes).map_err(|error| {
            not_text(format!("it is not UTF-8 at byte {}", error.utf8_error().valid_up_to()))
        })
    }

    /// Refuses a prompt that is empty, too long or not text.
    pub fn check_prompt(prompt: &str) -> Result<()> {
        check_length(prompt.len())?;
        if prompt.trim().is_empty() {
            return Err(Error::usage("the prompt is empty").with_hint("give some text, or `-` to read stdin"));
        }
        if prompt.contains('\0') {
            return Err(not_text("it has a NUL byte".into()));
        }
        Ok(())
    }

    pub(super) fn check(&self) -> Result<()> {
        Self::check_prompt(&self.prompt)?;
        match self.title.as_deref().map(title::clean).transpose()? {
            Some(None) => {
                Err(Error::usage("the title is empty").with_hint("give a title, or leave --title out"))
            }
            _ => Ok(()),
        }
    }
}

fn check_length(bytes: usize) -> Result<()> {
    if bytes <= MAX_PROMPT_BYTES {
        return Ok(());
    }
    Err(Error::new(ErrorKind::TooLarge, "the prompt is too long")
        .because(format!("the limit is {} MiB", MAX_PROMPT_BYTES >> 20))
        .with_hint("put the text in a file, and ask Hermes to read that"))
}

fn not_text(cause: String) -> Error {
    Error::usage("the prompt is not text")
        .because(cause)
        .with_hint("convert it to UTF-8, for example with `iconv`")
}

/// What a running turn has to tell.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    Progress(Progress),
    /// The turn has its conversation, and is about to ask the model.
    #[non_exhaustive]
    Started {
        session_id: &'a str,
        created: bool,
    },
    /// The next piece of the reply, from an engine that streams. It is untrusted, and not saved yet.
    Text(&'a str),
    /// The agent has called a tool. `summary` is its command or path, in a few words.
    #[non_exhaustive]
    ToolCall {
        name: &'a str,
        summary: &'a str,
    },
    #[non_exhaustive]
    ToolResult {
        name: &'a str,
        failed: bool,
    },
    #[doc(hidden)]
    Approval(&'a Approval),
    Warning(&'a Error),
}

/// A turn that succeeded.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// The live end of the conversation, which compression may have moved.
    pub session_id: String,
    pub created: bool,
    /// False only after a turn on a throw-away store.
    pub saved: bool,
    #[serde(rename = "reply")]
    pub text: String,
    #[serde(deserialize_with = "crate::wire::name")]
    pub engine: crate::wire::Name,
    pub model: Option<String>,
    pub usage: Usage,
    /// Those that were told as events.
    pub warnings: Vec<Error>,
}
