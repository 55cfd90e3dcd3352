//! What a turn cost, and the report that `--usage-file` asks for.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Account, Request};
use crate::store::{Columns, ReadTransaction, check_output_path};
use crate::{Environment, Error, Home, OnPath, Result, files};

/// Counted as Hermes counts: cached tokens are not part of the input, and reasoning is part of the output.
/// `None` is a figure that the provider did not give.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    pub estimated_cost_usd: Option<f64>,
    pub cost_status: Option<String>,
    pub cost_source: Option<String>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    pub total_tokens: Option<u64>,
    pub api_calls: Option<u64>,
}

impl Usage {
    /// The columns of `sessions` that [`Self::counts`] and [`Self::from_counts`] stand for.
    pub(super) const COUNTERS: [&str; 6] = [
        "input_tokens",
        "output_tokens",
        "cache_read_tokens",
        "cache_write_tokens",
        "reasoning_tokens",
        "api_call_count",
    ];

    pub(super) fn from_counts([input, output, read, written, reasoning, calls]: [u64; 6]) -> Self {
        Self {
            input_tokens: Some(input),
            output_tokens: Some(output),
            cache_read_tokens: Some(read),
            cache_write_tokens: Some(written),
            reasoning_tokens: Some(reasoning),
            total_tokens: Some([input, output, read, written].into_iter().fold(0, u64::saturating_add)),
            api_calls: Some(calls),
            ..Self::default()
        }
    }

    pub(super) fn counts(&self) -> [u64; 6] {
        [
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
            self.reasoning_tokens,
            self.api_calls,
        ]
        .map(Option::unwrap_or_default)
    }
}

/// The format is that of `hermes -z --usage-file`.
#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    usage: &'a Usage,
    model: Option<&'a str>,
    provider: Option<&'a str>,
    session_id: Option<&'a str>,
    completed: bool,
    failed: bool,
    service_tier: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
}

pub(super) fn check_report_path(home: &Home, environment: &Environment, request: &Request) -> Result<()> {
    request.usage_file.iter().try_for_each(|path| check_output_path(home, &environment.absolute(path)))
}

pub(super) fn write_report(path: &Path, account: &Account, failure: Option<&Error>) -> Result<()> {
    let report = Report {
        usage: &account.usage,
        model: account.model.as_deref(),
        provider: account.provider.as_deref(),
        session_id: account.session_id.as_deref(),
        completed: failure.is_none(),
        failed: failure.is_some(),
        service_tier: None,
        failure: failure.map(ToString::to_string),
    };
    let write = || {
        fs::create_dir_all(files::folder_of(path))?;
        fs::write(path, serde_json::to_string_pretty(&report)? + "\n")
    };
    write().on_path("write the usage to", path)
}

/// Whether the store splits usage by model and task, as Hermes does from 0.19.
pub(super) fn has_usage_by_model(db: &ReadTransaction) -> Result<bool> {
    Ok(Columns::of(db.connection, "session_model_usage")?.has("task"))
}
