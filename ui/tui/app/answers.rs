//! Taking in what the workers have read.

use std::path::PathBuf;

use petasos::{Error, ErrorKind};

use super::App;
use super::modal::Content;
use crate::render::Page;
use crate::tui::job::{Pace, Read};
use crate::tui::msg::Msg;
use crate::tui::rows::Source;

impl App {
    pub(super) fn on_answer(&mut self, msg: Msg) {
        match (msg, &mut self.reading) {
            (Msg::Rows(answer), _) => {
                self.list.on_rows(answer);
                self.after_listing();
            }
            (Msg::Tallied(tallies), _) => self.list.on_tallies(tallies),
            (Msg::Glanced { holder, warnings, stores }, _) => {
                (self.holder, self.warnings) = (holder, warnings);
                self.miss_stores(stores);
            }
            (Msg::Board(view, answer), _) => self.on_board(view, answer),
            (Msg::Checked(problems), _) => self.problems = problems,
            (Msg::Expiring(line), _) => self.expiring = line,
            (Msg::Vocabulary(vocabulary), _) => self.vocabulary = Some(vocabulary),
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

    /// A missing store reads as empty, which must not pass in silence for one that was there.
    fn miss_stores(&mut self, stores: Vec<(PathBuf, bool)>) {
        for (path, exists) in stores {
            if exists {
                self.stores_seen.insert(path);
            } else if self.stores_seen.contains(&path) {
                let gone = Error::new(ErrorKind::NotFound, "state.db is gone")
                    .because(format!("{} was moved or removed while petasos was open", path.display()));
                self.warnings
                    .push(gone.with_hint("put it back before Hermes starts, or see /doctor for backups"));
            }
        }
    }

    /// The totals are asked for only now, so that they never compete with the rows.
    fn after_listing(&mut self) {
        self.follow_selection();
        self.ask(Read::Glance(self.readers.clone()), Pace::Now);
        if let Some(Source::List(request)) = self.list.source.clone() {
            let pace = if self.list.take_recount() { Pace::Now } else { Pace::Refresh };
            self.ask(Read::Tally { readers: self.readers.clone(), request }, pace);
            self.ask(Read::Expiry(self.readers.clone()), pace);
        }
        if std::mem::take(&mut self.checkup_due) {
            self.ask(Read::Checkup(self.readers.clone()), Pace::Now);
        }
        if self.list.is_searching() {
            self.read_rows(Pace::Now);
        } else if self.list.wants_more() {
            self.list.loading = true;
            self.read_rows(Pace::Now);
        }
        if let Some((command, argument)) = self.deferred.take() {
            self.run(command, &argument);
        }
    }
}
