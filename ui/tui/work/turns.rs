//! Starting a conversation, and running a turn in one without leaving the screen.

use petasos::hermes::{self, Launch};
use petasos::store::Reader;
use petasos::turn::{self, EngineChoice, Event, HermesOptions, Request};
use petasos::{Result, action};

use super::reads;
use super::tasks::Performer;
use crate::tui::job::{Prepared, Target, Visit};
use crate::tui::msg::{Outcome, Report};

impl Performer<'_> {
    pub(super) fn ask(&mut self, target: &Target, prompt: String) -> Outcome {
        match self.run_turn(target, &prompt) {
            Ok(report) => Outcome::Changed(report.into()),
            Err(error) => Outcome::Unanswered(prompt, error),
        }
    }

    fn run_turn(&mut self, target: &Target, prompt: &str) -> Result<Report> {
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
        hermes::prepare(&launch, &Default::default(), &self.writer(&reader))?;
        let (launch, prepared) = match title {
            Some(title) => {
                let row = action::start(&self.writer(&reader), title, &self.setup.environment)?;
                (Launch::resuming(launch.program, reader.home(), &row, true)?, Prepared::Started(row.into()))
            }
            None => (launch, Prepared::Nothing),
        };
        Ok(Outcome::ReadyForHermes(Visit { reader, launch, warnings: Vec::new(), prepared }.into()))
    }
}
