//! What the engines that speak HTTP share.

use std::time::Duration;

use reqwest::{Client, ClientBuilder, Response};

use super::Deadline;
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const BETWEEN_CHECKS: Duration = Duration::from_millis(20);

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
pub(super) fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// With no proxy, and no redirect, which could lead a key elsewhere.
pub(super) fn builder() -> ClientBuilder {
    // This fails only if a provider is installed already.
    let _ = cryptography().install_default();
    Client::builder()
        .user_agent(concat!("petasos/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .no_proxy()
}

/// For an address without TLS. Loading the system's certificates would take longer than the rest of a turn.
pub(super) fn plain() -> ClientBuilder {
    builder().tls_certs_only([])
}

pub(super) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::io("cannot start the network client", &error))?;
    let outcome = runtime.block_on(work);
    // A name lookup cannot be cancelled, and is not worth waiting for.
    runtime.shutdown_background();
    outcome
}

/// Drops `work` at the deadline.
pub(super) async fn within<T>(deadline: &Deadline, work: impl Future<Output = Result<T>>) -> Result<T> {
    let stopped = async {
        loop {
            deadline.check()?;
            tokio::time::sleep(BETWEEN_CHECKS).await;
        }
    };
    tokio::select! {
        biased;
        reason = stopped => reason,
        outcome = work => outcome,
    }
}

/// Stops reading once it has more than `limit` bytes.
pub(super) async fn body_of(mut response: Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The innermost cause, which is the one that says something.
pub(super) fn cause_of(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
