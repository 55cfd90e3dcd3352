//! The places that a key comes from.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::settings::Settings;
use crate::config::{Node, Variables};
use crate::turn::Deadline;
use crate::turn::engine::failed;
use crate::turn::process::Running;
use crate::{Error, Result};

/// As long as Hermes gives it.
const COMMAND_TIME: Duration = Duration::from_secs(15);

#[derive(Clone, PartialEq)]
pub(super) enum Key {
    Plain(String),
    /// `key_cmd`, which is run only when a request is about to go.
    Command(String),
}

impl Key {
    pub(super) fn plain(text: String) -> Result<Self> {
        match text.strip_prefix("${").and_then(|it| it.strip_suffix('}')) {
            Some(name) => Err(missing(name.trim_start_matches("env:"))),
            None => Ok(Self::Plain(text)),
        }
    }
}

/// The key that a section of `config.yaml` names.
pub(super) fn named_in(settings: &Settings, section: Option<&Node>) -> Result<Option<Key>> {
    let (written, variable) = (
        settings.text(section, &["api_key", "apiKey"]),
        settings.text(section, &["key_env", "api_key_env", "keyEnv"]),
    );
    let from_variable = variable
        .as_ref()
        .map(|name| settings.variables.get(name).map(Key::Plain).ok_or_else(|| missing(name)));
    match (written.map(Key::plain), from_variable) {
        (Some(Err(_)), Some(Ok(key))) => Ok(Some(key)),
        (written, from_variable) => written.or(from_variable).transpose(),
    }
}

/// The first usable key of a pool in `auth.json`, with its own address if it has one.
pub(super) fn from_pool(auth: &Value, pool: &str, variables: &Variables) -> Option<(String, Option<String>)> {
    let mut entries: Vec<_> = auth["credential_pool"][pool].as_array()?.iter().collect();
    entries.sort_by_key(|it| {
        (matches!(it["last_status"].as_str(), Some("exhausted" | "dead")), it["priority"].as_i64())
    });
    entries.into_iter().filter(|it| it["auth_type"] != "oauth").find_map(|entry| {
        match entry["source"].as_str().unwrap_or("manual") {
            source if source.starts_with("manual") => {
                let text = |name: &str| entry[name].as_str().filter(|it| !it.is_empty()).map(String::from);
                Some((text("access_token")?, text("base_url")))
            }
            // The others are copies of what is set elsewhere.
            source => Some((variables.get(source.strip_prefix("env:")?)?, None)),
        }
    })
}

/// Runs `key_cmd`. What it prints may be a key, so no error repeats that.
pub(super) fn from_command(
    line: &str,
    variables: &[(String, String)],
    deadline: &Deadline,
) -> Result<String> {
    let failure = |cause: String| {
        failed("key_cmd gave no key").because(cause).with_hint("run that command yourself to see why")
    };
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).envs(variables.iter().cloned()).stdin(Stdio::null());
    let start = || Running::start(command, tempfile::tempfile()?, tempfile::tempfile()?);
    let started = Instant::now();
    let ended = start().map_err(|error| failure(error.to_string()))?.wait(|| {
        if started.elapsed() > COMMAND_TIME {
            Err(failure("it took over 15 s".into()))
        } else {
            deadline.check()
        }
    });
    let (status, printed) = (ended.status?, ended.stdout.trim());
    let json = serde_json::from_str::<Value>(printed).ok().filter(Value::is_object);
    match json.as_ref().map_or(printed, |it| it["access_token"].as_str().unwrap_or_default()) {
        _ if !status.success() => Err(failure(format!("it ended with {status}"))),
        key if key.is_empty() || key.contains('\n') => {
            Err(failure("it printed neither one line nor JSON with access_token".into()))
        }
        key => Ok(key.into()),
    }
}

pub(super) fn missing(variable: &str) -> Error {
    // A key that was given in place of its variable's name must not be shown.
    let is_name =
        variable.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    let variable = if is_name { variable } else { "the variable that should hold it" };
    Error::usage("there is no key for the endpoint")
        .because(format!("{variable} is not set"))
        .with_hint("set it in the environment or in Hermes' .env, or name another with --api-key-env NAME")
}
