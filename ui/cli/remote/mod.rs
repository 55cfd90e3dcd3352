//! `hosts` and `serve`, and the machines that the global options choose.

mod hosts;
mod machines;
mod serve;

pub use hosts::run as hosts;
pub use machines::{Choice, connect_all};
pub use serve::ServeArgs;
