//! One streamed chat completion, with bounded retries.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures_util::StreamExt;
use reqwest::header::{CONTENT_TYPE, HeaderName, RETRY_AFTER};
use reqwest::{Method, Response};
use serde_json::{Value, json};
use sse_stream::SseByteStream;

use super::completion::{self, Completion, MAX_REPLY_BYTES};
use super::endpoint::Endpoint;
use super::history::Sent;
use super::reasoning;
use super::refusal::Refusal;
use crate::model::content;
use crate::turn::engine::{cut_off, excerpt, failed};
use crate::turn::{Account, Deadline, Event, client};
use crate::{Clock, Error, Result};

/// The pauses before each further try, where the server names none.
const PAUSES_MS: [u64; 3] = [500, 1_000, 2_000];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A reply grows when it is written as JSON.
const LONGEST_BODY: usize = 2 * MAX_REPLY_BYTES;
const LONGEST_REFUSAL: usize = 1 << 16;

pub(super) struct Call<'a> {
    pub(super) endpoint: &'a Endpoint,
    pub(super) messages: &'a [Sent],
    pub(super) deadline: &'a Deadline,
    pub(super) clock: &'a Clock,
}

enum Failure {
    /// With the pause that the server asks for.
    Refused(Refusal, Option<Duration>),
    ConnectionBroke(Error),
    Final(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl Call<'_> {
    /// What arrived is in `completion` even after a failure.
    pub(super) fn run(&self, completion: &mut Completion, account: &mut Account) -> Result<()> {
        client::block_on(client::within(self.deadline, self.try_often(completion, account)))
    }

    async fn try_often(&self, completion: &mut Completion, account: &mut Account<'_>) -> Result<()> {
        let mut body = self.body();
        let mut pauses = PAUSES_MS.iter().map(|ms| Duration::from_millis(fastrand::u64(*ms..ms + ms / 4)));
        loop {
            account.step("waiting for the model");
            let (error, asked_pause, may_pass) = match self.try_once(&body, completion, account).await {
                Ok(()) => return Ok(()),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::ConnectionBroke(error)) => (error, None, true),
                Err(Failure::Refused(refusal, _))
                    if completion.text.is_empty() && self.leave_out(&refusal, &mut body, account) =>
                {
                    continue;
                }
                Err(Failure::Refused(refusal, pause)) => {
                    (refusal.to_error(self.endpoint), pause, refusal.may_pass())
                }
            };
            // Text that has been shown cannot be taken back.
            let Some(pause) = pauses.next().filter(|_| may_pass && completion.text.is_empty()) else {
                return Err(error);
            };
            let pause = asked_pause.unwrap_or(pause);
            if pause > LONGEST_PAUSE || !self.deadline.leaves_time_for(pause) {
                return Err(error.with_hint(format!("try again in {} s", pause.as_secs().max(1))));
            }
            account.step("waiting to ask the model again");
            *completion = Completion::default();
            tokio::time::sleep(pause).await;
        }
    }

    fn body(&self) -> Value {
        let Endpoint { model, replay, streams, usual_fields, written_fields, .. } = self.endpoint;
        let mut body = json!({"model": model, "messages": self.messages.iter().map(|it| it.to_json(*replay)).collect::<Value>()});
        if *streams {
            (body["stream"], body["stream_options"]) = (true.into(), json!({"include_usage": true}));
        }
        usual_fields.iter().chain(written_fields).for_each(|(name, value)| body[name] = value.clone());
        body
    }

    /// Some servers refuse a field that they do not know. Returns whether one was taken out that the user did not write.
    fn leave_out(&self, refusal: &Refusal, body: &mut Value, account: &mut Account) -> bool {
        let remove =
            |from: &mut Value, name: &str| from.as_object_mut().is_some_and(|it| it.remove(name).is_some());
        let names = ["stream_options", "reasoning_content"].into_iter().chain(reasoning::FIELDS);
        names.filter(|name| refusal.objects_to(name)).any(|name| {
            let mut was_in_a_message = false;
            for message in body["messages"].as_array_mut().into_iter().flatten() {
                was_in_a_message |= remove(message, name);
            }
            if was_in_a_message {
                return true;
            }
            let is_removed = !self.endpoint.written_fields.contains_key(name) && remove(body, name);
            if is_removed && self.endpoint.has_chosen_effort && name != "stream_options" {
                account.warn(Error::unsupported(format!(
                    "the endpoint refuses {name}, so agent.reasoning_effort has no effect"
                )));
            }
            is_removed
        })
    }

    async fn try_once(
        &self,
        body: &Value,
        completion: &mut Completion,
        account: &mut Account<'_>,
    ) -> Result<(), Failure> {
        let sent = self.endpoint.request(Method::POST, "chat/completions").json(body).send().await;
        let response =
            sent.map_err(|error| match error.is_connect() || error.is_timeout() || error.is_builder() {
                true => Failure::Final(self.unreachable(error)),
                false => Failure::ConnectionBroke(self.unreachable(error)),
            })?;
        let (status, pause) = (response.status(), self.retry_after(&response));
        if !status.is_success() {
            let said = client::body_of(response, LONGEST_REFUSAL).await.unwrap_or_default();
            return Err(Failure::Refused(
                Refusal { status: Some(status), body: String::from_utf8_lossy(&said).into() },
                pause,
            ));
        }
        if header(&response, CONTENT_TYPE).is_some_and(|kind| kind.contains("event-stream")) {
            return self.read_stream(response, completion, account).await;
        }
        let body = client::body_of(response, LONGEST_BODY)
            .await
            .map_err(|error| self.broken(&error.without_url()))?;
        if body.len() > LONGEST_BODY {
            return Err(completion::too_large().into());
        }
        self.absorb(&String::from_utf8_lossy(&body), completion, account)
    }

    async fn read_stream(
        &self,
        response: Response,
        completion: &mut Completion,
        account: &mut Account<'_>,
    ) -> Result<(), Failure> {
        // The parser gathers an event whole, so one that never ends is stopped before it.
        let (unparsed, error_line) = (Cell::new(0), RefCell::new(None));
        let bytes = response
            .bytes_stream()
            .map(|chunk| chunk.map_err(reqwest::Error::without_url))
            .take_while(|chunk| {
                let bytes = chunk.as_ref().map_or(&[][..], |bytes| bytes);
                // An older llama.cpp reports an error in a line that is no part of the format.
                if let Some(line) =
                    bytes.split(|byte| *byte == b'\n').find_map(|line| line.strip_prefix(b"error: {"))
                {
                    error_line.replace(Some(format!("{{{}", String::from_utf8_lossy(line))));
                }
                unparsed.set(unparsed.get() + bytes.len());
                std::future::ready(unparsed.get() <= LONGEST_BODY)
            });
        let (mut events, mut outcome) = (std::pin::pin!(SseByteStream::new(bytes)), Ok(()));
        while let Some(event) = events.next().await {
            unparsed.set(0);
            self.deadline.check()?;
            let event = match event {
                Ok(event) => event,
                Err(error) => {
                    outcome = if completion.has_ended() { Ok(()) } else { Err(self.broken(&error)) };
                    break;
                }
            };
            match event.data.as_deref().unwrap_or_default().trim() {
                data if event.event.as_deref() == Some("error") => return Err(refused_inside(data)),
                "" | "null" => {}
                "[DONE]" => break,
                data => self.absorb(data, completion, account)?,
            }
        }
        match error_line.take() {
            Some(line) => Err(refused_inside(&line)),
            None if unparsed.get() > LONGEST_BODY => Err(completion::too_large().into()),
            None => outcome,
        }
    }

    fn absorb(&self, data: &str, completion: &mut Completion, account: &mut Account) -> Result<(), Failure> {
        let chunk =
            content::parse_json(data).filter(Value::is_object).ok_or_else(|| self.not_understood(data))?;
        if !chunk["error"].is_null() || !chunk["choices"][0]["error"].is_null() || chunk["object"] == "error"
        {
            return Err(refused_inside(data));
        }
        let text = completion.absorb(&chunk)?;
        if !text.is_empty() {
            (account.tell)(Event::Text(text));
        }
        Ok(())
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

    fn not_understood(&self, data: &str) -> Error {
        failed(format!("{} did not answer with a chat completion", self.endpoint.address()))
            .because(format!("it sent {:?}", excerpt(&self.endpoint.without_secrets(data))))
            .with_hint("check the base URL, which usually ends in /v1")
    }

    fn broken(&self, error: &(dyn std::error::Error + 'static)) -> Failure {
        Failure::ConnectionBroke(cut_off(self.endpoint.without_secrets(&client::cause_of(error))))
    }

    fn unreachable(&self, error: reqwest::Error) -> Error {
        let cause = self.endpoint.without_secrets(&client::cause_of(&error.without_url()));
        let hint = match cause.contains("certificate") {
            true => {
                "name the server's certificate or its authority in the provider's ssl_ca_cert, or in SSL_CERT_FILE"
            }
            false => "check that the server is running, its base URL, and any proxy",
        };
        failed(format!("cannot reach {}", self.endpoint.address())).because(cause).with_hint(hint)
    }
}

fn refused_inside(data: &str) -> Failure {
    Failure::Refused(Refusal { status: None, body: data.into() }, None)
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}
