//! The full-screen browser.
//!
//! What the user asked for is a [`Command`](crate::commands::Command), what happened is a [`Msg`](msg::Msg),
//! and what must be done is a [`Job`](job::Job). [`App::update`](app::App::update) takes a message and
//! returns jobs, and does nothing else. Workers run the jobs, and drawing only reads the state.

mod app;
#[cfg(test)]
mod driver;
mod job;
mod msg;
mod reading;
mod remote_answers;
mod reports;
mod rows;
mod runtime;
mod screens;
mod terminal;
#[cfg(test)]
mod tests;
mod watcher;
mod work;
mod workers;

use std::sync::Arc;

use petasos::model::Filter;
use petasos::service::remote::Host;
use petasos::service::{Catalog, Sources};
use petasos::{Clock, Environment, Error};

use crate::commands::View;
use crate::hosts::Hosts;
use crate::settings::Settings;
use job::{Change, Effect, Job, Outlet, Pace, Question, Read, Subject, Target, Task};
use msg::{Msg, Outcome, Summary};
use remote_answers::{Age, RemoteAnswers};
use rows::{Arrangement, Contents, Row, RowKind, Rows};

pub use runtime::run;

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
    /// Those of this machine to show.
    pub sources: Sources,
    pub all_profiles: bool,
    pub shown_hosts: Vec<Host>,
    pub hosts: Arc<Hosts>,
    pub remote_answers: Arc<RemoteAnswers>,
    pub catalog: Catalog,
    pub environment: Environment,
    pub clock: Clock,
    pub filter: Filter,
    pub query: String,
    pub purpose: Purpose,
    pub is_demo: bool,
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
