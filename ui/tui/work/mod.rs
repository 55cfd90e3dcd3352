//! What the workers do: each job is a blocking library call whose result becomes a message.

mod cleanup;
mod elsewhere;
mod progress;
mod reads;
mod repair;
mod tasks;
mod transfer;
mod turns;

pub use reads::answer;
pub use tasks::{by_store, perform};
