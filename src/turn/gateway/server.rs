//! Finding the API server of the gateway that runs in a home.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Url};
use serde_json::{Value, json};

use crate::config::{self, Variables};
use crate::platform::sockets;
use crate::store::Reader;
use crate::turn::client;
use crate::turn::engine::excerpt;
use crate::{Cancel, Environment, Error, ErrorKind, Home, Result, text_file};

const ANSWER_TIME: Duration = Duration::from_secs(30);
const SHORTEST_ANSWER_TIME: Duration = Duration::from_secs(3);
const KEY_SETTINGS: [&str; 4] = [
    "platforms.api_server.extra.key",
    "platforms.api_server.key",
    "gateway.platforms.api_server.extra.key",
    "gateway.api_server.key",
];

pub(super) struct Server {
    pub(super) pid: u32,
    base: Url,
    key: String,
    client: reqwest::Client,
}

impl Server {
    /// The address comes from the gateway itself. One from the settings could be held by another program.
    pub(super) fn find(reader: &Reader, environment: &Environment, wait: Option<Duration>) -> Result<Self> {
        let home = reader.home();
        let turn_on = format!(
            "run `{}`. Its API server needs Hermes 0.22 with aiohttp, and API_SERVER_KEY=… with a secret of 16 characters or more in {}",
            home.exact_hermes_command("gateway restart"),
            home.path().join(".env").display(),
        );
        let absent = |message: &str, cause: String| {
            Error::unsupported(message).because(cause).with_hint(turn_on.clone())
        };
        let (socket, patience) = (socket_of(home), wait.unwrap_or(ANSWER_TIME).max(SHORTEST_ANSWER_TIME));
        let cancel = &reader.wait_policy().cancel;
        let ask = |verb| {
            ask(&socket, verb, patience, cancel).map_err(|error| match error.kind() {
                _ if let Err(interrupted) = cancel.check() => interrupted,
                io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => {
                    Error::busy("the gateway is too busy to answer").with_hint(hint!["try again", WaitLonger])
                }
                _ => absent("no gateway is running in this home", format!("{}: {error}", socket.display())),
            })
        };
        let (identity, status) = (ask("identify")?, ask("status")?);
        let its_home = Path::new(identity["hermes_home"].as_str().unwrap_or_default());
        if its_home.canonicalize().ok() != home.path().canonicalize().ok() {
            let cause = format!("its socket belongs to a gateway that runs in {}", its_home.display());
            return Err(absent("no gateway is running in this home", cause));
        }
        let server = &status["platforms"]["api_server"];
        let base = server["listener_base"].as_str().filter(|_| server["state"] == "connected");
        let base =
            base.and_then(|it| Url::parse(it).ok()).filter(|it| it.scheme() == "http").ok_or_else(|| {
                let cause = server["error_message"]
                    .as_str()
                    .map_or("it reports no address for that server".into(), excerpt);
                absent("the gateway is running without its API server", cause)
            })?;
        let (variables, settings) = (Variables::of(home, environment)?, config::read(home.path()));
        let written = || {
            KEY_SETTINGS
                .iter()
                .find_map(|name| Some(variables.expand(settings.as_ref().ok()?.at(name)?.text()?)))
        };
        let key = variables.get("API_SERVER_KEY").or_else(written).ok_or_else(|| {
            Error::usage("there is no key for the gateway")
                .because("API_SERVER_KEY is neither in Hermes' .env nor in the environment")
                .with_hint("set it to the key that the gateway was started with")
        })?;
        let client = client::plain()
            .build()
            .map_err(|error| Error::new(ErrorKind::Io, "cannot start the network client").because(error))?;
        let pid = identity["pid"].as_u64().and_then(|pid| pid.try_into().ok()).unwrap_or(0);
        Ok(Self { pid, base, key, client })
    }

    /// A request below `/v1/runs`.
    pub(super) fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["v1", "runs"]).extend(path);
        }
        self.client.request(method, url).bearer_auth(&self.key)
    }

    /// The status, and the answer or null.
    pub(super) async fn post(&self, path: &[&str], body: &Value) -> Result<(u16, Value)> {
        let sent = self.request(Method::POST, path).json(body).timeout(10 * ANSWER_TIME).send().await;
        let response = sent.map_err(|error| self.unreachable(&error))?;
        let status = response.status().as_u16();
        let body = client::body_of(response, 1 << 16).await.map_err(|error| self.unreachable(&error))?;
        Ok((status, serde_json::from_slice(&body).unwrap_or_default()))
    }

    /// Returns whether the run may still be going on.
    pub(super) async fn ask_to_stop(&self, run_id: &str) -> bool {
        let answer = self.request(Method::POST, &[run_id, "stop"]).json(&json!({})).send().await;
        answer.map_or_else(|error| !error.is_connect(), |response| response.status() != 404)
    }

    pub(super) fn unreachable(&self, error: &reqwest::Error) -> Error {
        Error::new(ErrorKind::TurnFailed, format!("cannot reach the gateway at {}", self.base))
            .because(client::cause_of(error))
            .with_hint("see Hermes' logs/gateway.log")
    }
}

/// A home whose path is too long for a socket has a file that names it.
fn socket_of(home: &Home) -> PathBuf {
    let direct = home.path().join("gateway.sock");
    let named = text_file::read_settings_file(&home.path().join("gateway.sock.path")).ok().flatten();
    named.filter(|_| !direct.exists()).map_or(direct, |path| path.trim().into())
}

fn ask(socket: &Path, verb: &str, patience: Duration, cancel: &Cancel) -> io::Result<Value> {
    let line = sockets::exchange_line(
        socket,
        &json!({"protocol": 1, "id": 1, "verb": verb}).to_string(),
        patience,
        cancel,
    )?;
    let answer = serde_json::from_str::<Value>(&line)?.get_mut("result").map(Value::take);
    answer.filter(Value::is_object).ok_or_else(|| io::Error::other(excerpt(&line)))
}
