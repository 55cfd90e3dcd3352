//! One run on the gateway's API server: starting it, following its events, and stopping it.

use std::time::{Duration, Instant};

use futures_util::StreamExt;
use reqwest::Method;
use serde_json::{Value, json};
use sse_stream::SseByteStream;
use tokio::time::{sleep, timeout};

use super::server::Server;
use crate::model::content;
use crate::turn::engine::{excerpt, failed};
use crate::turn::{Account, Approval, Approvals, Deadline, Event, Request, client};
use crate::{Error, ErrorKind, Result};

/// Hermes takes 1.5 s to stop its tools, and then saves what it has.
const TIME_TO_STOP: Duration = Duration::from_secs(8);
/// The gateway sends a sign of life every few seconds, but not while it builds an agent.
const LONGEST_SILENCE: Duration = Duration::from_secs(180);

pub(super) enum End {
    /// With the event that ended the run, or why it was stopped.
    Over(Result<Value>),
    /// It was to stop for this reason, and the gateway has not confirmed that.
    MayGoOn(Error),
}

/// An error means that no run began.
pub(super) async fn run(
    server: &Server,
    turn: (&Request, Approvals),
    session_id: &str,
    deadline: &Deadline,
    account: &mut Account<'_>,
) -> Result<End> {
    // A request that is given up at once could start a run that nobody can stop.
    let overdue = async {
        let reason = client::within(deadline, std::future::pending::<Result<()>>()).await;
        sleep(TIME_TO_STOP).await;
        reason
    };
    let run = tokio::select! {
        run = Run::start(server, turn, session_id, deadline, account) => run?,
        Err(reason) = overdue => return Ok(End::MayGoOn(reason)),
    };
    Ok(run.finish(deadline, account).await)
}

struct Run<'a> {
    server: &'a Server,
    id: String,
    approvals: Approvals,
    /// The number of the last event that was seen.
    seen: Option<u64>,
}

impl<'a> Run<'a> {
    /// Waits while the gateway has as many runs as it allows, as a turn waits for its conversation.
    async fn start(
        server: &'a Server,
        (request, approvals): (&Request, Approvals),
        session_id: &str,
        deadline: &Deadline,
        account: &mut Account<'_>,
    ) -> Result<Self> {
        let body = json!({"session_id": session_id, "input": request.prompt, "model": request.model, "provider": request.provider});
        let started = Instant::now();
        deadline.check()?;
        loop {
            let (status, answer) = server.post(&[], &body).await?;
            let said = excerpt(answer["error"]["message"].as_str().unwrap_or("it gave no reason"));
            let busy = || {
                Error::busy("the gateway is busy").because(&said).with_hint(hint!["try again", WaitLonger])
            };
            return Err(match (status, answer["run_id"].as_str()) {
                (200..300, Some(id)) => return Ok(Self { server, id: id.into(), approvals, seen: None }),
                (429, _) if request.queue_wait.is_none_or(|wait| started.elapsed() < wait) => {
                    account.step("waiting for the gateway to have room");
                    sleep(Duration::from_millis(fastrand::u64(50..250))).await;
                    match deadline.check() {
                        Ok(()) => continue,
                        Err(error) if error.kind() == ErrorKind::Interrupted => error,
                        Err(_) => busy(),
                    }
                }
                (429 | 503, _) => busy(),
                (401 | 403, _) => Error::new(ErrorKind::Permission, "the gateway refused the key")
                    .with_hint("if API_SERVER_KEY has changed, restart the gateway"),
                (413, _) => Error::new(ErrorKind::TooLarge, "the prompt is too long for the gateway")
                    .because("it accepts at most 10 MB of JSON")
                    .with_hint("use --engine hermes"),
                _ => failed(format!("the gateway answered HTTP {status}")).because(said),
            });
        }
    }

    async fn finish(mut self, deadline: &Deadline, account: &mut Account<'_>) -> End {
        account.step("waiting for the gateway");
        let reason = match client::within(deadline, self.follow(account)).await {
            Ok(end) => return End::Over(Ok(end)),
            Err(reason) => reason,
        };
        account.step("stopping the run");
        self.approvals = Approvals::Deny;
        let (server, id) = (self.server, self.id.clone());
        // A run that is only just starting forgets a request to stop.
        let insist = async {
            while server.ask_to_stop(&id).await {
                sleep(Duration::from_millis(400)).await;
            }
        };
        let ended = async {
            if self.follow(account).await.is_err() {
                std::future::pending().await
            }
        };
        let is_over = timeout(TIME_TO_STOP, async {
            tokio::select! { () = insist => (), () = ended => () }
        })
        .await
        .is_ok();
        if is_over { End::Over(Err(reason)) } else { End::MayGoOn(reason) }
    }

    /// The gateway drops a listener that is too slow, which can then go on where it was.
    async fn follow(&mut self, account: &mut Account<'_>) -> Result<Value> {
        loop {
            let (mut request, before) = (self.server.request(Method::GET, &[&self.id, "events"]), self.seen);
            if let Some(number) = before {
                request = request.header("Last-Event-ID", number.to_string());
            }
            let response = request.send().await.and_then(reqwest::Response::error_for_status);
            let bytes = response.map_err(|error| self.server.unreachable(&error))?.bytes_stream();
            let bytes = futures_util::stream::unfold(Box::pin(bytes), async |mut bytes| {
                Some((timeout(LONGEST_SILENCE, bytes.next()).await.ok()??, bytes))
            });
            let mut events = std::pin::pin!(SseByteStream::new(bytes));
            while let Some(Ok(event)) = events.next().await {
                let event = event.data.as_deref().and_then(content::parse_json).unwrap_or_default();
                if self.take(&event, account).await? {
                    return Ok(event);
                }
                self.seen = event["seq"].as_u64().or(self.seen);
            }
            if self.seen == before {
                return Err(failed("the gateway stopped answering during the turn")
                    .with_hint("see Hermes' logs/gateway.log"));
            }
        }
    }

    /// Returns whether the event ends the run.
    async fn take(&self, event: &Value, account: &mut Account<'_>) -> Result<bool> {
        let text = |name: &str| event[name].as_str().unwrap_or_default();
        match text("event") {
            "run.completed" | "run.failed" | "run.cancelled" | "run.interrupted" => return Ok(true),
            "message.delta" => (account.tell)(Event::Text(text("delta"))),
            "tool.started" => {
                (account.tell)(Event::ToolCall { name: text("tool"), summary: text("preview") })
            }
            "tool.completed" => {
                (account.tell)(Event::ToolResult { name: text("tool"), failed: event["error"] == true })
            }
            "approval.request" => {
                let approval = Approval {
                    command: text("command").into(),
                    reason: text("description").into(),
                    run_id: self.id.clone(),
                    request_id: event["request_id"].as_str().map(Into::into),
                };
                match self.approvals {
                    Approvals::Ask => (account.tell)(Event::Approval(&approval)),
                    policy => drop(answer(self.server, &approval, policy == Approvals::Allow).await?),
                }
            }
            _ => {}
        }
        Ok(false)
    }
}

/// A yes holds for this one command. Returns false if the gateway was no longer waiting.
pub(super) async fn answer(server: &Server, approval: &Approval, allow: bool) -> Result<bool> {
    let body = json!({"choice": if allow { "once" } else { "deny" }, "request_id": approval.request_id});
    match server.post(&[&approval.run_id, "approval"], &body).await? {
        (200, _) => Ok(true),
        (404 | 409, _) => Ok(false),
        (status, _) => {
            Err(failed(format!("the gateway refused the answer to an approval, with HTTP {status}")))
        }
    }
}
