//! What the workers do: each job is a few blocking requests to the service, whose answers become a message.

mod chat;
mod cleanup;
mod edit;
mod export;
mod keep;
mod move_to;
mod reads;
mod repair;
mod resume_command;
mod tasks;

use petasos::service::{Call, Event};
use petasos::{Cancel, Error, Progress};

use tasks::Performer;

pub use chat::hand_over;
pub use reads::answer;
pub use tasks::perform;

/// A call that passes on each new step, and the rest no faster than is worth drawing.
fn paced<'a>(cancel: Cancel, tell: impl Fn(Progress) + 'a, warn: impl Fn(Error) + 'a) -> Call<'a> {
    Call::paced(cancel, move |event| match event {
        Event::Progress(progress) => tell(progress),
        Event::Warning(warning) => warn(warning),
        _ => {}
    })
}
