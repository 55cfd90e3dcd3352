//! Taking in what the workers have read.

use petasos::Error;
use petasos::service::BySource;
use petasos::service::questions::Present;

use super::{App, Content};
use crate::commands::Command;
use crate::render::Page;
use crate::tui::{Contents, Msg, Pace, Read};
use crate::wording;

impl App {
    pub(super) fn on_answer(&mut self, msg: Msg) {
        match (msg, &mut self.reading) {
            (Msg::Rows(answer), _) => {
                self.list.on_rows(answer, self.places.connecting().next().is_some());
                self.after_listing();
            }
            (Msg::Tallied(tallies), _) => self.list.on_tallies(tallies),
            (Msg::Present { warnings, stores }, _) => self.on_presence(warnings, stores),
            (Msg::Report(view, answer), _) => self.on_report(view, answer),
            (Msg::Checked(problems), _) => self.problems = problems,
            (Msg::Expiring(line), _) => self.expiring = line,
            (Msg::Vocabulary(vocabulary), _) => self.vocabulary = Some(vocabulary),
            (Msg::Status(mut facts, error), _) => {
                facts
                    .extend(self.list.selected().map(|row| ("Selected".into(), row.conversation.id.clone())));
                facts.extend(error.map(|error| ("Error".into(), wording::sentences(&error))));
                self.show("Status", Content::Facts(facts));
            }
            (Msg::Profiles(Ok(profiles)), _) => self.on_profiles(profiles),
            (
                Msg::Profiles(Err(error))
                | Msg::Views(Err(error))
                | Msg::Markdown(Err(error), _)
                | Msg::Diff(Err(error))
                | Msg::Edited(Err(error)),
                _,
            ) => self.fail(error),
            (Msg::Job(job), _) => self.list.job = job,
            (Msg::Details(facts), _) => self.show("Details", Content::Facts(facts)),
            (Msg::Views(Ok(views)), _) => self.views = views,
            (Msg::Marks(answer), _) => self.on_marks(answer),
            (Msg::Markdown(Ok(text), outlet), _) => self.send_to(outlet, &text),
            (Msg::Diff(Ok(lines)), _) => self.show("Where they differ", Content::Lines(lines)),
            (Msg::Edited(Ok(Some(path))), _) => {
                self.say(format!("The conversation is unchanged. Your edited copy is {}", path.display()))
            }
            (Msg::Contents(outline, landmarks), Some(reading)) => {
                reading.on_contents(&outline, landmarks);
                if self.palette.as_ref().is_some_and(|it| it.offers(Command::Goto) && it.choices.is_empty()) {
                    self.update_palette();
                }
            }
            (Msg::Painted(painted), _) => self.colours.add(painted),
            (Msg::Completions(rows), _) => self.offer_conversations(&rows),
            (Msg::Outlined(answer), Some(reading)) => {
                reading.on_outline(answer, Page::new(0, self.theme, &self.clock), &mut self.jobs);
            }
            (Msg::Cards(outline, answer), Some(reading)) => reading.on_cards(&outline, answer),
            (Msg::Found(outline, answer), Some(reading)) => reading.on_found(&outline, answer),
            _ => {}
        }
    }

    /// A missing store reads as empty, which must not pass in silence for one that was there.
    fn on_presence(&mut self, warnings: Vec<Error>, stores: BySource<Present>) {
        (self.warnings, self.holder) = (warnings, stores.iter().find_map(|(_, it)| it.holder.clone()));
        self.warnings.extend(stores.iter().find_map(|(_, it)| it.network_warning.clone()));
        for (source, present) in stores {
            if present.store_exists {
                self.stores_seen.insert(source.id.clone());
            } else if self.stores_seen.contains(&source.id) {
                let gone = Error::not_found("state.db is gone").because(format!(
                    "{} was moved or removed while petasos was open",
                    source.store.display()
                ));
                self.warnings
                    .push(gone.with_hint("put it back before Hermes starts, or see /doctor for backups"));
            }
        }
    }

    /// The totals are asked for only now, so that they never compete with the rows.
    fn after_listing(&mut self) {
        self.follow_selection();
        self.ask(Read::Presence(self.sources.clone()), Pace::Now);
        if let Some(Contents::List(request)) = self.list.contents.clone() {
            let pace = if self.list.take_recount() { Pace::Now } else { Pace::Refresh };
            self.ask(Read::Tally(self.sources.clone(), request), pace);
            self.ask(Read::Expiry(self.sources.clone()), pace);
        }
        if let Some(job) = self.list.job_id().map(str::to_owned) {
            let pace = if self.list.shown_job().is_some() { Pace::Refresh } else { Pace::Now };
            self.ask(Read::Job(self.sources.clone(), job), pace);
        }
        if std::mem::take(&mut self.quick_check_due) {
            self.ask(Read::QuickCheck(self.sources.clone()), Pace::Now);
        }
        if self.list.is_searching() {
            self.read_rows(Pace::Now);
        } else if self.list.wants_more() {
            self.list.loading = true;
            self.read_rows(Pace::Now);
        } else {
            self.catch_up();
        }
        // A command that was typed ahead is meant for what was asked for, and not for a guess that nobody has seen.
        if self.deferred.is_some() && self.list.selected().is_some_and(|row| row.related_words.is_some()) {
            if !self.list.is_searching() {
                (self.deferred, self.typed_ahead) = Default::default();
                self.say("The command was not run, since the search found only related conversations.");
            }
        } else if let Some((command, argument)) = self.deferred.take() {
            self.run(command, &argument);
        }
    }
}
