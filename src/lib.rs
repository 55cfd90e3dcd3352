//! The library behind the `petasos` binary: safe access to Hermes Agent's `state.db`.
//!
//! It prints nothing and knows no terminal. The home, the environment, the clock and the time zone
//! are passed in. Start with [`Home`], open a [`store::Reader`] on it, and ask it a [`query`].

pub mod action;
pub mod demo;
pub mod doctor;
pub mod export;
pub mod hermes;
pub mod model;
pub mod query;
pub mod store;
pub mod turn;

mod clock;
mod environment;
mod error;
mod files;
mod home;
mod patience;
mod platform;

pub use clock::Clock;
pub use environment::Environment;
pub use error::{Error, ErrorKind, Result};
pub use home::Home;
pub use patience::{Cancel, Patience, Progress};
