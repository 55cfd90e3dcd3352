//! Starting a conversation, and running a turn in one without leaving the screen.

use petasos::hermes::{self, Launch, Resume};
use petasos::store::Reader;
use petasos::turn::{self, EngineChoice, Event, HermesOptions, Request};
use petasos::{Result, action};

use super::reads;
use super::tasks::Performer;
use crate::tui::job::{Target, Visit};
use crate::tui::msg::{Outcome, Report};

impl Performer<'_> {
    pub(super) fn ask(&mut self, target: &Target, prompt: String) -> Result<Report> {
        let engine = EngineChoice::Hermes(HermesOptions::new(reads::hermes(self.setup)?));
        let request =
            Request::new(prompt, turn::Target::Resume { name: target.row.id.clone(), create: false }, engine);
        let reply =
            turn::run(&self.writer(&target.reader), &self.setup.environment, &request, &mut |event| {
                if let Event::Progress(progress) = event {
                    (self.progress)(progress);
                }
            })?;
        let text = format!("Hermes has answered in {}.", crate::format::quoted(&target.row));
        Ok(Report { warnings: reply.warnings, ..text.into() })
    }

    /// Hermes takes no title for a new conversation, so one with a title is made here and then resumed.
    pub(super) fn start_conversation(&self, reader: Reader, title: Option<&str>) -> Result<Outcome> {
        let launch = Launch::new(reads::hermes(self.setup)?, reader.home())?;
        hermes::check_wal_support(&launch, &reader)?;
        let launch = match title {
            Some(title) => {
                let row = action::start(&self.writer(&reader), title, &self.setup.environment)?;
                Resume::plan(&reader, launch.program, &row.id, true, self.setup.clock.now())?.launch
            }
            None => launch,
        };
        Ok(Outcome::ReadyForHermes(Visit { reader, launch, warnings: Vec::new(), resumed: None }.into()))
    }
}
