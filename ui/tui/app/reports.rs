//! The views that are reports: asking for one, and following an entry.

use petasos::query::space::Remedy;
use petasos::query::tool_uses::{Sought, path_to_look_for};
use petasos::service::{Source, Sources};
use petasos::{Error, Result};

use super::list::Within;
use super::{App, RowKey};
use crate::commands::{Command, View};
use crate::tui::job::Question;
use crate::tui::reports::{Lead, PERIODS, Report, USUAL_PERIOD, activity};
use crate::tui::{Change, Pace, Read, Subject, Target, Task};
use crate::wording;

impl App {
    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()?.as_ref().ok().filter(|_| !self.view.lists_conversations())
    }

    pub(super) fn report_mut(&mut self) -> Option<&mut Report> {
        self.report.as_mut()?.as_mut().ok().filter(|_| !self.view.lists_conversations())
    }

    /// Some reports read much of the store, and a change to it does not start those again.
    pub(super) fn load_report(&mut self, pace: Pace) {
        let subject = match self.view {
            View::Stats => Subject::Stats {
                sources: self.sources.clone(),
                days: self.days.unwrap_or(USUAL_PERIOD),
                filter: self.base_filter.clone().into(),
            },
            View::Activity => Subject::Activity {
                sources: self.sources.clone(),
                days: self.activity_days,
                filter: self.base_filter.clone().into(),
            },
            View::Jobs => Subject::Jobs(self.sources.clone()),
            View::Files | View::Commands if pace > Pace::Refresh => {
                Subject::ToolUses(self.sources.clone(), self.sought.clone(), self.base_filter.clone().into())
            }
            View::Trash => Subject::Trash(self.sources.clone()),
            View::Doctor
                if pace == Pace::Now
                    && let Ok(source) = self.source_to_check() =>
            {
                Subject::Doctor(source)
            }
            View::Secrets if pace == Pace::Now => Subject::Secrets(self.sources.clone()),
            View::Space
                if pace == Pace::Now
                    && let Ok(source) = self.current_source() =>
            {
                Subject::Space(source)
            }
            _ => return,
        };
        self.report_progress.take_if(|_| pace == Pace::Now);
        self.ask(Read::Report(self.view, subject), pace);
    }

    pub(super) fn on_report(&mut self, view: View, mut answer: Result<Report>) {
        self.report_progress = None;
        // Someone who has been away for a month should not be met by an empty view.
        if view == View::Stats
            && self.days.is_none()
            && answer.as_ref().is_ok_and(|report| report.lines.is_empty() && report.awaited.is_empty())
            && self.places.connecting().next().is_none()
        {
            self.days = Some(0);
            self.load_report(Pace::Now);
        } else if view == self.view {
            let selected = self.report().map_or(self.report_line, |report| report.selected);
            answer.iter_mut().for_each(|report| report.select(selected));
            self.report = Some(answer);
        }
    }

    /// `/stats [DAYS]`
    pub(super) fn show_stats(&mut self, argument: &str) -> Result<()> {
        self.days = match argument.trim_start_matches("--days").trim() {
            "" => self.days,
            "all" => Some(0),
            days => days.trim_end_matches('d').parse().map(Some).map_err(|_| {
                Error::usage(format!("{days:?} is not a number of days"))
                    .with_hint("try /stats 90, or /stats 0 for all time")
            })?,
        };
        self.open_view(View::Stats);
        Ok(())
    }

    /// `/activity [DAYS]`
    pub(super) fn show_activity(&mut self, argument: &str) -> Result<()> {
        if !argument.is_empty() {
            let days = argument.trim_end_matches('d').parse().ok().filter(|days| *days > 0);
            self.activity_days = days.ok_or_else(|| {
                Error::usage(format!("{argument:?} is not a number of days")).with_hint("try /activity 7")
            })?;
        }
        self.open_view(View::Activity);
        Ok(())
    }

    /// `/files [PATH]` and `/ran [TEXT]`
    pub(super) fn show_tool_uses(&mut self, view: View, argument: &str) {
        let typed = Some(argument).filter(|it| !it.is_empty());
        self.sought = match view {
            View::Files => Sought::Files(typed.map(|path| path_to_look_for(path, &self.environment))),
            _ => Sought::Commands(typed.map(Into::into)),
        };
        self.open_view(view);
    }

    pub(super) fn change_period(&mut self, longer: bool) {
        let (periods, now) = match self.view {
            View::Stats => (&PERIODS[..], self.days.unwrap_or(USUAL_PERIOD)),
            View::Activity => (&activity::PERIODS[..], self.activity_days),
            _ => return,
        };
        let span = |days: &u32| days.wrapping_sub(1);
        let next = if longer {
            periods.iter().find(|it| span(it) > span(&now))
        } else {
            periods.iter().rfind(|it| span(it) < span(&now))
        };
        match next {
            Some(days) if self.view == View::Stats => self.days = Some(*days),
            Some(days) => self.activity_days = *days,
            None => return,
        }
        self.load_report(Pace::Now);
    }

    /// Steps into a session's family, and opens it at a message.
    fn open_at(&mut self, label: String, source: Source, id: String, message: Option<i64>) {
        self.narrow(label, Within::Family(source, id.clone()), Some(RowKey::Session(id.clone())));
        self.list
            .narrowing
            .iter_mut()
            .for_each(|it| it.message = message.map(|message| (id.clone(), message)));
    }

    /// The conversation of the selected entry, or else the selected row.
    pub(super) fn pointed_at(&self) -> Result<Target> {
        match self.report().and_then(Report::current).map(|entry| &entry.lead) {
            Some(Lead::Conversation(row, _)) => self.target(row),
            _ => self.selected(),
        }
    }

    /// The path or the command of the selected entry.
    pub(super) fn tool_use_pointed_at(&self) -> Option<String> {
        let entry = self.report().filter(|_| matches!(self.view, View::Files | View::Commands))?.current()?;
        entry.details.first().cloned()
    }

    pub(super) fn follow_entry(&mut self) {
        let Some(entry) = self.report().and_then(Report::current).cloned() else { return };
        match entry.lead {
            Lead::Nowhere => {}
            Lead::List(filter) => self.narrow(entry.label, Within::Filter(filter), None),
            Lead::Conversation(row, message) => match self.target(&row) {
                Ok(it) => {
                    self.open_at(wording::label(&row).to_owned(), it.source, it.row.id, message);
                    self.act(Command::History, "");
                }
                Err(error) => self.fail(error),
            },
            Lead::Cleanup(source, Remedy::Prune(filter)) => {
                self.start(Task::PlanPrune(Sources(vec![source]), filter))
            }
            Lead::Cleanup(source, Remedy::Delete(id)) => {
                self.start(Task::PlanDelete(vec![(source, vec![id])]))
            }
            Lead::Cleanup(source, _) => self.start(Task::PlanOptimize(source)),
            Lead::Restore(source, id) => {
                let description = format!("the deletion of {}", crate::text::cut(&entry.label, 200));
                self.put(Change::removal(description, vec![(source, id)]).into());
            }
            Lead::Message(source, id, message) => self.open_at(entry.label, source, id, message),
            Lead::Scrub(source, key) => {
                let text = vec![entry.label, wording::scrub_warning(1), wording::REVOKE.into()];
                let task = Task::Scrub(source, key);
                self.put(Question::new("Remove this key for good?", text, "remove", task));
            }
            Lead::Repair => self.act(Command::Repair, ""),
        }
    }

    /// The store for the doctor: the first that has problems, or else that of the selected row.
    pub(super) fn source_to_check(&self) -> Result<Source> {
        let with_problems =
            self.sources.iter().find(|source| self.problems.iter().any(|(it, _)| it.id == source.id));
        with_problems.cloned().map_or_else(|| self.current_source(), Ok)
    }
}
