//! The arguments of `/prune`, `/move` and `/export`.

use petasos::action::cleanup::PruneRequest;
use petasos::export::Format;
use petasos::model::{Archived, minutes_warning, parse_moment};
use petasos::query::search::Query;
use petasos::{Error, Result};

use super::App;
use crate::commands::View;
use crate::tui::{Contents, Task};

impl App {
    /// `/prune [AGE] [FILTER WORDS]`. It never reaches beyond what the list is narrowed to.
    pub(super) fn prune(&mut self, argument: &str) -> Result<()> {
        let is_family = matches!(self.list.contents, Some(Contents::Family(..)));
        if is_family || self.view == View::Pinned || !self.list.marked.is_empty() {
            return Err(Error::usage("/prune chooses by age and filter words, not by these rows")
                .with_hint("use /delete for the selected row, or for the marked ones"));
        }
        let (first, rest) = argument.split_once(' ').unwrap_or((argument, ""));
        minutes_warning(first).map_or(Ok(()), Err)?;
        let usual_age = format!("{}d", PruneRequest::DEFAULT_DAYS);
        let age = parse_moment(if argument.is_empty() { &usual_age } else { first }, &self.clock).ok();
        let mut base = self.list.filter(&self.base_filter, self.view);
        base.archived = if self.view == View::Archived { Archived::Only } else { Archived::Exclude };
        base.active_before = age.into_iter().chain(base.active_before).reduce(f64::min);

        let words = format!("{} {}", self.list.search, if age.is_some() { rest } else { argument });
        let query = Query::parse(&words, base, &self.clock, &self.environment);
        query.check_is_beyond_doubt()?;
        if !query.matcher.is_empty() || query.tests_roles() {
            return Err(Error::usage("/prune chooses by age and filter words, not by text")
                .with_hint("try /prune 30d source:cron, or mark what a search found and use /delete"));
        }
        self.start(Task::PlanPrune(self.sources.clone(), query.filter.into()));
        Ok(())
    }

    /// `/move PROFILE`
    pub(super) fn move_to(&mut self, profile: &str) -> Result<()> {
        let [(from, ids)] = <[_; 1]>::try_from(self.ids_by_source()?).map_err(|_| {
            Error::usage("the marked conversations are in several profiles")
                .with_hint("mark and move those of one profile at a time")
        })?;
        if profile.is_empty() {
            return Err(Error::usage("/move needs the name of a profile or a host"));
        }
        self.start(Task::PlanMove { from, ids, to: profile.into() });
        Ok(())
    }

    /// `/export [FORMAT] [FILE] [redact]`, in any order. A word that is not understood is refused, since
    /// it may have been meant to ask for redaction.
    pub(super) fn export(&mut self, argument: &str) -> Result<()> {
        let (mut named, mut redact, mut file) = (None, false, Vec::new());
        for word in argument.split_whitespace() {
            match Format::from_name(if word == "json" { "jsonl" } else { word }) {
                Some(format) if named.is_none() => named = Some(format),
                _ if word.trim_start_matches('-').eq_ignore_ascii_case("redact") => redact = true,
                _ => file.push(word),
            }
        }
        let file = file.join(" ");
        let file = super::resume::unwrapped(&file);
        let path = self.environment.absolute(file);
        let by_extension = Format::from_path(&path).filter(|_| !file.is_empty());
        let is_folder = file.is_empty() || file.ends_with('/') || file == "." || file == "~";
        if by_extension.is_none() && !is_folder {
            let formats = Format::ALL.map(Format::name).join(", ");
            return Err(Error::usage(format!(
                "{file:?} is not an export format, or a file name with a format's extension"
            ))
            .with_hint(format!("choose one of {formats}, or end a folder's name with /")));
        }
        let ids = self.ids_by_source()?;
        if !is_folder && ids.len() > 1 {
            return Err(Error::usage("one file cannot hold conversations of several profiles")
                .with_hint("export one profile at a time, or name a folder"));
        }
        let format = named.or(by_extension).unwrap_or(Format::Markdown);
        self.start_on_marks("export", Task::Export { ids, format, path, redact });
        Ok(())
    }
}
