//! The full-screen browser.
//!
//! What the user asked for is a [`Command`](commands::Command), what happened is a [`Msg`](msg::Msg),
//! and what must be done is a [`Job`](job::Job). [`App::update`](app::App::update) takes a message and
//! returns jobs, and does nothing else. Workers run the jobs, and drawing only reads the state.

mod app;
mod boards;
mod commands;
#[cfg(test)]
mod driver;
mod input;
mod job;
mod key;
mod keymap;
mod msg;
mod reading;
mod rows;
mod runtime;
mod screens;
mod terminal;
#[cfg(test)]
mod tests;
mod watcher;
mod work;
mod workers;

use std::path::PathBuf;

use petasos::model::Filter;
use petasos::store::Reader;
use petasos::{Clock, Environment, Error};

pub use app::View;
pub use commands::{Command, Place};
pub use key::Key;
pub use keymap::{Action, Keymap};
pub use runtime::run;

use crate::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Enter resumes.
    Browse,
    /// Enter ends the browser, with the selection as its result.
    Pick,
}

/// What the browser starts from.
#[derive(Clone)]
pub struct Setup {
    /// One for each profile to show. There is at least one.
    pub readers: Vec<Reader>,
    pub environment: Environment,
    pub clock: Clock,
    /// The value of `--hermes`.
    pub hermes: Option<PathBuf>,
    pub filter: Filter,
    pub query: String,
    pub purpose: Purpose,
    pub settings: Settings,
    /// Why the settings are the defaults, and not those of the file.
    pub settings_mistake: Option<Error>,
}

impl Setup {
    /// Whoever picks, or has named some conversations, wants to see those.
    fn first_view(&self) -> View {
        let is_plain = self.purpose == Purpose::Browse && !self.filter.has_conditions();
        if is_plain { self.settings.view } else { View::Sessions }
    }
}
