//! The arguments of `/prune` and `/export`.

use petasos::export::Format;
use petasos::model::{Archived, parse_moment};
use petasos::query::search::Query;
use petasos::{Error, Result};

use super::{App, View};
use crate::tui::job::Task;

impl App {
    /// `/prune [AGE] [FILTER WORDS]`, within what the list is narrowed to.
    pub(super) fn prune(&mut self, argument: &str) -> Result<()> {
        let (first, rest) = argument.split_once(' ').unwrap_or((argument, ""));
        let age = parse_moment(first, &self.clock).ok();
        let mut base = self.list.filter(&self.base_filter, self.view);
        (base.pinned, base.archived) =
            (None, if self.view == View::Archived { Archived::Only } else { Archived::Exclude });
        base.active_before = age.or(base.active_before);
        let mut query =
            Query::parse(if age.is_some() { rest } else { argument }, base, &self.clock, &self.environment);
        // A word that is dropped would widen what is deleted.
        query.ignored.pop().map_or(Ok(()), Err)?;
        if !query.matcher.is_empty() || query.role.is_some() {
            return Err(Error::usage("/prune takes an age and filter words, and no text")
                .with_hint("try /prune 30d source:cron"));
        }
        self.start(Task::PlanPrune(self.readers.clone(), query.filter.into()));
        Ok(())
    }

    /// `/export [FORMAT] [FILE] [redact]`
    pub(super) fn export(&mut self, argument: &str) -> Result<()> {
        let (first, rest) = argument.split_once(' ').unwrap_or((argument, ""));
        let named = Format::from_name(if first == "json" { "jsonl" } else { first });
        let rest = format!(" {}", if named.is_some() { rest } else { argument });
        let (file, redact) = rest.strip_suffix(" redact").map_or((rest.as_str(), false), |file| (file, true));
        let path = self.environment.absolute(super::resume::unwrapped(file.trim()));
        let format = named.or_else(|| Format::from_path(&path)).unwrap_or(Format::Markdown);
        self.start(Task::Export { targets: self.targets()?, format, path, redact });
        Ok(())
    }
}
