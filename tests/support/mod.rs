//! What the tests stand on: a sandbox with its own home, stores to put in it, and a terminal.

mod hardship;
mod sandbox;
mod seed;
mod terminal;
mod tools;

pub use hardship::{NOBODY, STRANGER};
pub use sandbox::{Outcome, Sandbox};
pub use seed::{Seed, now};
pub use terminal::{Terminal, key};
pub use tools::{HeldStore, RELEASES, RealHermes, expected, fixture, wait_until};
