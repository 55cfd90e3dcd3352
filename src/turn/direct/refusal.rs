//! What an endpoint's error means, and whether to ask again.

use reqwest::StatusCode;
use serde_json::Value;

use super::endpoint::Endpoint;
use crate::Error;
use crate::model::content;
use crate::turn::engine::{excerpt, failed};

pub(super) struct Refusal {
    /// `None` for an error inside an answer that began well.
    pub(super) status: Option<StatusCode>,
    pub(super) body: String,
}

impl Refusal {
    fn json(&self) -> Value {
        content::parse_json(&self.body).unwrap_or_default()
    }

    fn code(&self) -> Option<u64> {
        let json = self.json();
        let inner = [&json["error"]["code"], &json["code"]]
            .into_iter()
            .find_map(|it| it.as_u64().or_else(|| it.as_str()?.parse().ok()));
        self.status.map(|it| it.as_u16().into()).or(inner)
    }

    fn is_out_of_credit(&self) -> bool {
        self.code() == Some(402) || self.body.contains("insufficient_quota")
    }

    pub(super) fn may_pass(&self) -> bool {
        matches!(self.code(), Some(408 | 429 | 500..600)) && !self.is_out_of_credit() && !self.is_overflow()
    }

    /// Whether it refuses the request for having this field.
    pub(super) fn objects_to(&self, field: &str) -> bool {
        matches!(self.code(), Some(400 | 422))
            && self.body.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == field)
            && !self.is_overflow()
    }

    /// There is no standard for this refusal, only each server's wording.
    fn is_overflow(&self) -> bool {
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
        let body = self.body.to_lowercase().replace('_', " ");
        self.code() == Some(413) || self.code() != Some(429) && SIGNS.iter().any(|sign| body.contains(sign))
    }

    pub(super) fn to_error(&self, endpoint: &Endpoint) -> Error {
        let json = self.json();
        let error = json.pointer("/choices/0/error").unwrap_or(&json["error"]);
        let said = [&error["message"], error, &json["message"], &json["detail"]]
            .into_iter()
            .find_map(Value::as_str)
            .unwrap_or(&self.body);
        // OpenRouter has the reason of the provider behind it here.
        let said = error["metadata"]["raw"].as_str().map_or(said.into(), |raw| format!("{said}: {raw}"));
        let answer = self.status.map_or_else(|| "with an error".into(), |status| format!("HTTP {status}"));
        let mut refusal = failed(format!("{} answered {answer}", endpoint.address()));
        if !said.trim().is_empty() {
            refusal = refusal.because(excerpt(&endpoint.without_secrets(&said)));
        }
        if self.is_overflow() {
            return refusal.context(format!("the conversation is too long for the context window of {}", endpoint.model)).with_hint(
                "run a turn with --engine hermes, which compresses the history; or choose a larger model with -m",
            );
        }
        refusal.with_hint(match self.code() {
            _ if self.is_out_of_credit() => "the account has no credit left: add some with the provider",
            Some(300..=399) => {
                "a redirect is not followed, as it could lead the key elsewhere; give the final URL"
            }
            Some(401 | 403) if endpoint.key().is_none() => {
                "no key was sent; name one with --api-key-env NAME"
            }
            Some(401 | 403) => "check the key",
            Some(404) => "check the model's name, and the base URL, which usually ends in /v1",
            Some(408 | 429 | 500..) | None => "try again later",
            Some(_) => "check the model's name, or use --engine hermes",
        })
    }
}
