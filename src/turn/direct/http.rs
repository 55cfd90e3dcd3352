//! One streamed chat completion, with bounded retries.

use std::cell::Cell;
use std::net::IpAddr;
use std::time::Duration;

use futures_util::StreamExt;
use reqwest::header::{CONTENT_TYPE, HeaderName, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode, Url};
use serde_json::{Value, json};
use sse_stream::SseByteStream;

use super::completion::{self, Completion, MAX_REPLY_BYTES};
use super::endpoint::Endpoint;
use super::history::Sent;
use crate::model::content;
use crate::turn::engine::{cut_off, excerpt, failed};
use crate::turn::{Account, Deadline, Event};
use crate::{Clock, Error, Result};

/// The pauses before each further try, where the server names none.
const PAUSES_MS: [u64; 3] = [500, 1_000, 2_000];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// A local model can read a long history for minutes before its first word.
const LONGEST_SILENCE: Duration = Duration::from_secs(900);
/// A reply grows when it is written as JSON.
const LONGEST_BODY: usize = 2 * MAX_REPLY_BYTES;
const LONGEST_REFUSAL: usize = 1 << 16;

pub(super) struct Call<'a> {
    pub(super) endpoint: &'a Endpoint,
    pub(super) messages: &'a [Sent],
    pub(super) deadline: &'a Deadline,
    pub(super) clock: &'a Clock,
}

impl Call<'_> {
    /// What arrived is in `completion` even after a failure.
    pub(super) fn run(&self, completion: &mut Completion, account: &mut Account) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::io("cannot start the network client", &error))?;
        let stopped = async {
            loop {
                self.deadline.check()?;
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        let outcome = runtime.block_on(async {
            tokio::select! {
                biased;
                reason = stopped => reason,
                outcome = async { self.read(self.send(account).await?, completion, account).await } => outcome,
            }
        });
        // A name lookup cannot be cancelled, and is not worth waiting for.
        runtime.shutdown_background();
        outcome
    }

    async fn send(&self, account: &mut Account<'_>) -> Result<Response> {
        let url = self.endpoint.completions_url();
        let client = client_for(&url).map_err(|error| self.unreachable(error))?;
        let mut body = json!({
            "model": self.endpoint.model,
            "messages": self.messages,
            "stream": true,
            "stream_options": {"include_usage": true},
        });
        let mut pauses = PAUSES_MS.iter().map(|ms| Duration::from_millis(fastrand::u64(*ms..ms + ms / 4)));
        loop {
            account.step("waiting for the model");
            let request =
                self.endpoint.key.iter().fold(client.post(url.clone()), |it, key| it.bearer_auth(key));
            let response = request.json(&body).send().await.map_err(|error| self.unreachable(error))?;
            let (status, asked_pause) = (response.status(), self.retry_after(&response));
            if status.is_success() {
                return Ok(response);
            }
            let said = body_of(response, LONGEST_REFUSAL).await.unwrap_or_default();
            let said = String::from_utf8_lossy(&said);
            // Some servers refuse a field that they do not know.
            let is_fussy = status.is_client_error() && said.contains("stream_options");
            if is_fussy && body.as_object_mut().is_some_and(|body| body.remove("stream_options").is_some()) {
                continue;
            }
            let refusal = self.refusal(Some(status), &said);
            let may_pass = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
            let Some(pause) = pauses.next().filter(|_| may_pass && !is_overflow(Some(status), &said)) else {
                return Err(refusal);
            };
            let pause = asked_pause.unwrap_or(pause);
            if pause > LONGEST_PAUSE || !self.deadline.leaves_time_for(pause) {
                return Err(refusal.with_hint(format!("try again in {} s", pause.as_secs().max(1))));
            }
            account.step("waiting to ask the model again");
            tokio::time::sleep(pause).await;
        }
    }

    async fn read(
        &self,
        response: Response,
        completion: &mut Completion,
        account: &mut Account<'_>,
    ) -> Result<()> {
        let mut absorb = |data: &str, completion: &mut Completion| {
            let chunk = content::parse_json(data)
                .filter(Value::is_object)
                .ok_or_else(|| self.not_understood(data))?;
            if !chunk["error"].is_null() {
                return Err(self.refusal(None, data));
            }
            Some(completion.absorb(&chunk)?)
                .filter(|text| !text.is_empty())
                .inspect(|it| (account.tell)(Event::Text(it)));
            Ok(())
        };
        if !header(&response, CONTENT_TYPE).is_some_and(|kind| kind.contains("event-stream")) {
            let body = body_of(response, LONGEST_BODY)
                .await
                .map_err(|error| cut_off(self.causes(&error.without_url())))?;
            if body.len() > LONGEST_BODY {
                return Err(completion::too_large());
            }
            completion.is_whole = true;
            return absorb(&String::from_utf8_lossy(&body), completion);
        }
        // The parser gathers an event whole, so one that never ends is stopped before it.
        let unparsed = Cell::new(0);
        let bytes = response
            .bytes_stream()
            .map(|chunk| chunk.map_err(reqwest::Error::without_url))
            .take_while(|chunk| {
                unparsed.set(unparsed.get() + chunk.as_ref().map_or(0, |bytes| bytes.len()));
                std::future::ready(unparsed.get() <= LONGEST_BODY)
            });
        let mut events = std::pin::pin!(SseByteStream::new(bytes));
        while let Some(event) = events.next().await {
            unparsed.set(0);
            self.deadline.check()?;
            let data = match event {
                Ok(event) => event.data.unwrap_or_default(),
                Err(_) if completion.is_whole => break,
                Err(error) => return Err(cut_off(self.causes(&error))),
            };
            match data.trim() {
                "" => {}
                "[DONE]" => {
                    completion.is_whole = true;
                    break;
                }
                data => absorb(data, completion)?,
            }
        }
        if unparsed.get() > LONGEST_BODY { Err(completion::too_large()) } else { Ok(()) }
    }

    /// The header holds seconds or a date.
    fn retry_after(&self, response: &Response) -> Option<Duration> {
        let value = header(response, RETRY_AFTER)?.trim();
        let until = || {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
            Some(date.as_duration().as_secs_f64() - self.clock.now())
        };
        Duration::try_from_secs_f64(value.parse().ok().or_else(until)?.max(0.0)).ok()
    }

    /// `status` is `None` for an error inside an answer that began well.
    fn refusal(&self, status: Option<StatusCode>, body: &str) -> Error {
        let json = content::parse_json(body).unwrap_or_default();
        let places = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
        let said =
            excerpt(&self.endpoint.without_secrets(places.iter().find_map(|it| it.as_str()).unwrap_or(body)));
        let (address, model) = (self.endpoint.address(), &self.endpoint.model);
        let answer = status.map_or_else(|| "with an error".into(), |status| format!("HTTP {status}"));
        let mut refusal = failed(format!("{address} answered {answer}"));
        if !said.is_empty() {
            refusal = refusal.because(said);
        }
        if is_overflow(status, body) {
            return refusal.context(format!("the conversation is too long for the context window of {model}")).with_hint(
                "run a turn with --engine hermes, which compresses the history; or choose a larger model with -m",
            );
        }
        refusal.with_hint(match status.map(|status| status.as_u16()) {
            Some(300..=399) => {
                "a redirect is not followed, as it could lead the key elsewhere; give the final URL"
            }
            Some(401 | 403) if self.endpoint.key.is_none() => {
                "no key was sent; name one with --api-key-env NAME"
            }
            Some(401 | 403) => "check the key",
            Some(404) => "check the model's name, and the base URL, which usually ends in /v1",
            Some(429 | 500..) | None => "try again later",
            Some(_) => "check the model's name, or use --engine hermes",
        })
    }

    fn not_understood(&self, data: &str) -> Error {
        failed(format!("{} did not answer with a chat completion", self.endpoint.address()))
            .because(format!("it sent {:?}", excerpt(&self.endpoint.without_secrets(data))))
            .with_hint("check the base URL, which usually ends in /v1")
    }

    fn unreachable(&self, error: reqwest::Error) -> Error {
        failed(format!("cannot reach {}", self.endpoint.address()))
            .because(self.causes(&error.without_url()))
            .with_hint("check that the server is running, and its base URL")
    }

    fn causes(&self, error: &(dyn std::error::Error + 'static)) -> String {
        let deepest = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        self.endpoint.without_secrets(&deepest.to_string())
    }
}

fn client_for(url: &Url) -> reqwest::Result<Client> {
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("petasos/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(LONGEST_SILENCE);
    if url.scheme() == "http" {
        // Loading the system's certificates would take longer than the rest of the turn.
        builder = builder.tls_certs_only([]);
    }
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        builder = builder.no_proxy();
    }
    builder.build()
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// Stops reading once it has more than `limit` bytes.
async fn body_of(mut response: Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// There is no standard for this refusal, only each server's wording.
fn is_overflow(status: Option<StatusCode>, body: &str) -> bool {
    const SIGNS: [&str; 8] = [
        "context length",
        "context window",
        "context size",
        "maximum context",
        "prompt is too long",
        "input is too long",
        "maximum model length",
        "maximum number of tokens",
    ];
    let body = body.to_lowercase().replace('_', " ");
    status == Some(StatusCode::PAYLOAD_TOO_LARGE)
        || status != Some(StatusCode::TOO_MANY_REQUESTS) && SIGNS.iter().any(|sign| body.contains(sign))
}
