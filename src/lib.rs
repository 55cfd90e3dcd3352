//! The library behind the `petasos` binary: safe access to Hermes Agent's `state.db`.
//!
//! It prints nothing and knows no terminal. The home, the environment, the clock and the time zone
//! are passed in. Start with [`Home`], open a [`store::Reader`] on it, and ask it a [`query`].
//! To change something, give an [`action`] a [`store::Writer`].
//!
//! Times are Unix seconds. A call that takes `progress` can be long, and stops when its [`Cancel`] is set.
//! Text from a store is untrusted. The only types of another crate in this interface are `jiff`'s, and
//! `serde`'s, whose `Serialize` gives the JSON of the command line. What this documentation does not show serves the
//! binary alone, and can change in any release.

// What is exported is a promise: it is exported on purpose, and can grow without breaking its users.
#![warn(unreachable_pub, unnameable_types, clippy::exhaustive_enums, clippy::exhaustive_structs)]

#[macro_use]
mod hint;

pub mod action;
pub mod demo;
pub mod doctor;
pub mod export;
pub mod hermes;
#[doc(hidden)]
pub mod maintain;
pub mod model;
pub mod query;
#[doc(hidden)]
pub mod secrets;
#[doc(hidden)]
pub mod service;
pub mod store;
pub mod turn;

mod clock;
mod config;
mod environment;
mod error;
mod files;
mod home;
mod install;
mod platform;
mod text_file;
mod versioned;
mod wait_policy;
mod wire;

pub use clock::Clock;
pub use environment::Environment;
pub(crate) use error::OnPath;
pub use error::{Error, ErrorKind, Result};
pub use hint::{Hint, NextStep};
pub use home::Home;
pub use wait_policy::{Cancel, OnProgress, Progress, WaitPolicy, WaitPolicy as Patience};
