//! What the tests stand on: a sandbox with its own home, stores to put in it, and a terminal.

mod hardship;
mod real_hermes;
mod sandbox;
mod seed;
mod ssh_server;
mod terminal;
mod tools;

pub use hardship::{NOBODY, STRANGER};
pub use real_hermes::RealHermes;
pub use sandbox::{Outcome, Sandbox};
pub use seed::{Seed, now};
pub use ssh_server::{SshServer, free_port};
pub use terminal::{Terminal, key};
pub use tools::{HeldStore, RELEASES, UPGRADED, expected, fixture, label, minor, tool, wait_until};
