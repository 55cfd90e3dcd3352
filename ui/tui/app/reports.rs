//! The views that are boards: asking for one, and following an entry.

use petasos::query::space::Remedy;
use petasos::{Error, Result};

use super::list::{RowKey, Within};
use super::{App, View};
use crate::tui::boards::stats::{PERIODS, USUAL_PERIOD};
use crate::tui::boards::{Board, Lead};
use crate::tui::job::{Change, Pace, Read, Subject, Task};

impl App {
    pub fn board(&self) -> Option<&Board> {
        self.board.as_ref()?.as_ref().ok().filter(|_| !self.view.lists_conversations())
    }

    pub(super) fn board_mut(&mut self) -> Option<&mut Board> {
        self.board.as_mut()?.as_mut().ok().filter(|_| !self.view.lists_conversations())
    }

    /// Doctor and Space read much of the store, so a change to it does not start them again.
    pub(super) fn load_board(&mut self, pace: Pace) {
        let subject = match self.view {
            View::Stats => Subject::Stats {
                readers: self.readers.clone(),
                days: self.days.unwrap_or(USUAL_PERIOD),
                filter: self.base_filter.clone().into(),
            },
            View::Trash => Subject::Trash(self.readers.clone()),
            View::Doctor if pace == Pace::Now => Subject::Doctor(self.ailing_reader()),
            View::Space if pace == Pace::Now => Subject::Space(self.current_reader()),
            _ => return,
        };
        self.board_progress.take_if(|_| pace == Pace::Now);
        self.ask(Read::Board(self.view, subject), pace);
    }

    pub(super) fn on_board(&mut self, view: View, mut answer: Result<Board>) {
        self.board_progress = None;
        // Someone who has been away for a month should not be met by an empty view.
        if view == View::Stats
            && self.days.is_none()
            && answer.as_ref().is_ok_and(|board| board.lines.is_empty())
        {
            self.days = Some(0);
            self.load_board(Pace::Now);
        } else if view == self.view {
            let selected = self.board().map_or(self.board_line, |board| board.selected);
            answer.iter_mut().for_each(|board| board.select(selected));
            self.board = Some(answer);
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

    pub(super) fn change_period(&mut self, longer: bool) {
        let (span, now) = (|days: &u32| days.wrapping_sub(1), self.days.unwrap_or(USUAL_PERIOD));
        let next = match longer {
            true => PERIODS.iter().find(|it| span(it) > span(&now)),
            false => PERIODS.iter().rfind(|it| span(it) < span(&now)),
        };
        if let Some(days) = next.filter(|_| self.view == View::Stats) {
            self.days = Some(*days);
            self.load_board(Pace::Now);
        }
    }

    pub(super) fn follow_entry(&mut self) {
        let Some(entry) = self.board().and_then(Board::current).cloned() else { return };
        match entry.lead {
            Lead::Nowhere => {}
            Lead::List(filter) => self.narrow(entry.label, Within::Filter(filter), None),
            Lead::Conversation(row) => {
                let reader = self.target(&row).reader;
                self.narrow(
                    entry.label,
                    Within::Family(reader, row.id.clone()),
                    Some(RowKey::Session(row.id)),
                );
            }
            Lead::Cleanup(reader, Remedy::Prune(filter)) => self.start(Task::PlanPrune(vec![reader], filter)),
            Lead::Cleanup(reader, Remedy::Delete(id)) => {
                self.start(Task::PlanDelete(vec![(reader, vec![id])]))
            }
            Lead::Cleanup(reader, _) => self.start(Task::PlanOptimize(reader)),
            Lead::Restore(reader, id) => {
                let description = format!("the deletion of {}", crate::text::cut(&entry.label, 200));
                self.put(Change { description, reversals: Vec::new(), trashed: vec![(reader, id)] }.into());
            }
            Lead::Repair => self.start(Task::PlanRepair(self.ailing_reader())),
        }
    }

    /// The store for the doctor: the first that has problems, or else that of the selected row.
    pub(super) fn ailing_reader(&self) -> petasos::store::Reader {
        let ailing = self
            .readers
            .iter()
            .find(|reader| self.problems.iter().any(|(profile, _)| profile == reader.home().profile()));
        ailing.cloned().unwrap_or_else(|| self.current_reader())
    }
}
