//! Taking in what the workers have read.

use super::App;
use super::modal::Content;
use crate::render::Page;
use crate::tui::job::{Pace, Read};
use crate::tui::msg::Msg;

impl App {
    pub(super) fn on_answer(&mut self, msg: Msg) {
        match (msg, &mut self.reading) {
            (Msg::Listed(answer), _) => {
                self.list.on_listing(answer);
                self.after_listing();
            }
            (Msg::Tallied(tallies), _) => self.list.on_tallies(tallies),
            (Msg::Glanced { holder, warnings }, _) => (self.holder, self.warnings) = (holder, warnings),
            (Msg::Stats(answer), _) => self.stats = Some(answer.map(|across| across.answer)),
            (Msg::Status(mut facts, error), _) => {
                facts
                    .extend(self.list.selected().map(|row| ("Selected".into(), row.conversation.id.clone())));
                facts.extend(error.map(|error| ("Error".into(), crate::format::sentences(&error))));
                self.show("Status", Content::Facts(facts));
            }
            (Msg::Profiles(Ok(profiles)), _) => self.profiles = profiles,
            (Msg::Profiles(Err(error)), _) => self.fail(error),
            (Msg::Painted(painted), _) => self.colours.add(painted),
            (Msg::Completions(rows), _) => self.offer_conversations(&rows),
            (Msg::Outlined(answer), Some(reading)) => {
                let page = Page { width: 0, theme: self.theme, clock: self.clock.clone() };
                reading.on_outline(answer, page, &mut self.jobs);
            }
            (Msg::Cards(outline, answer), Some(reading)) => reading.on_cards(&outline, answer),
            (Msg::Found(outline, answer), Some(reading)) => reading.on_found(&outline, answer),
            _ => {}
        }
    }

    /// The totals are asked for only now, so that they never compete with the rows.
    fn after_listing(&mut self) {
        self.follow_selection();
        let pace = if self.list.take_recount() { Pace::Now } else { Pace::Refresh };
        let request = self.list.request(&self.base_filter, self.view).into();
        self.ask(Read::Glance(self.readers.clone()), Pace::Now);
        self.ask(Read::Tally { readers: self.readers.clone(), request }, pace);
        if self.list.wants_more() {
            self.load_list(Pace::Now);
        } else if let Some((command, argument)) = self.deferred.take() {
            self.run(command, &argument);
        }
    }
}
