//! Marking rows, and making sure that the user knows what a command on them takes.

use std::collections::HashSet;

use petasos::Result;
use petasos::model::Conversation;

use super::list::List;
use super::{App, ListLine};
use crate::tui::{Contents, Pace, Question, Read, Task};
use crate::{format, wording};

const NAMES_SHOWN: usize = 8;

impl List {
    pub fn is_marked(&self, row: &Conversation) -> bool {
        self.marked.iter().any(|marked| marked.root_id == row.root_id && marked.origin == row.origin)
    }

    fn mark(&mut self, rows: impl IntoIterator<Item = Conversation>) {
        let mut known: HashSet<_> = self.marked.iter().map(Conversation::key).collect();
        self.marked.extend(rows.into_iter().filter(|row| known.insert(row.key())));
    }

    fn marks_out_of_sight(&self) -> Vec<&Conversation> {
        let shown = self.lines.iter().filter_map(|line| match line {
            ListLine::Row(index) => self.rows().get(*index).filter(|row| !row.is_job()),
            _ => None,
        });
        let shown: HashSet<_> = shown.map(|row| row.conversation.key()).collect();
        self.marked.iter().filter(|row| !shown.contains(&row.key())).collect()
    }
}

impl App {
    /// The row of a cron job stands for all its runs.
    pub(super) fn toggle_mark(&mut self) -> Result<()> {
        let (row, is_job) = (self.selected()?.row, self.list.selected().is_some_and(|row| row.is_job()));
        let is_meant = |it: &Conversation| {
            it.origin == row.origin
                && if is_job { it.cron_job == row.cron_job } else { it.root_id == row.root_id }
        };
        match self.list.is_marked(&row) {
            true => self.list.marked.retain(|it| !is_meant(it)),
            false if is_job => {
                let mut filter = self.list.filter(&self.base_filter, self.view);
                filter.cron_job.clone_from(&row.cron_job);
                let source = petasos::service::Sources(vec![self.target(&row)?.source]);
                self.list.is_marking = true;
                self.ask(Read::Marks(source, Contents::List(Box::new(filter.into()))), Pace::Now);
            }
            false => self.list.marked.push(row),
        }
        self.list.move_by(1);
        Ok(())
    }

    /// The folded jobs between its ends are left out.
    pub(super) fn mark_range(&mut self) -> Result<()> {
        self.selected()?;
        let (here, last) = (self.list.selected_index(), self.list.marked.last().map(Conversation::key));
        let there = self.list.rows().iter().position(|row| Some(row.conversation.key()) == last).unwrap_or(0);
        let rows = self.list.rows()[here.min(there)..=here.max(there)].iter().filter(|row| !row.is_job());
        self.list.mark(rows.map(|row| row.conversation.clone()).collect::<Vec<_>>());
        Ok(())
    }

    pub(super) fn mark_all(&mut self) -> Result<()> {
        self.selected()?;
        if let Some(contents) = self.list.contents.clone() {
            self.list.is_marking = true;
            self.ask(Read::Marks(self.sources.clone(), contents), Pace::Now);
        }
        Ok(())
    }

    pub(super) fn on_marks(&mut self, answer: Result<Vec<Conversation>>) {
        self.list.is_marking = false;
        match answer {
            Ok(rows) => self.list.mark(rows),
            Err(error) => {
                (self.deferred, self.typed_ahead) = Default::default();
                self.fail(error);
            }
        }
        if let Some((command, argument)) = self.deferred.take() {
            self.run(command, &argument);
        }
    }

    /// A paragraph on the marked rows that are out of sight, if any is.
    pub(super) fn unseen_marks(&self) -> Option<String> {
        let hidden = Some(self.list.marks_out_of_sight()).filter(|hidden| !hidden.is_empty())?;
        let mut names: Vec<_> = hidden.iter().take(NAMES_SHOWN).map(|row| wording::quoted(row)).collect();
        names.extend(
            (hidden.len() > NAMES_SHOWN)
                .then(|| format!("and {} more", format::count((hidden.len() - NAMES_SHOWN) as u64))),
        );
        let (count, are) = (
            format::counted(self.list.marked.len() as u64, "marked conversation"),
            if hidden.len() == 1 { "is" } else { "are" },
        );
        Some(format!(
            "This applies to {count}, of which {} {are} not on the screen:\n{}",
            format::count(hidden.len() as u64),
            names.join("\n")
        ))
    }

    /// Marks outlast a search and a scroll, so the user is asked before a task takes rows that are out of sight.
    pub(super) fn start_on_marks(&mut self, verb: &'static str, task: Task) {
        match self.unseen_marks() {
            Some(text) => {
                let title = format!("/{verb} on the marked conversations?");
                self.confirm(Question::new(title, vec![text], verb, task))
            }
            None => self.start(task),
        }
    }
}
