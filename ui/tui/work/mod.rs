//! What the workers do: each job is a blocking library call whose result becomes a message.

mod reads;
mod tasks;

pub use reads::answer;
pub use tasks::perform;
