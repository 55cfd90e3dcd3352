//! The rules of the settings file, and the conversations that each is about.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::model::{Filter, comparable, minutes_warning, parse_moment};
use crate::query::Sessions;
use crate::query::search::{source_meant, stored_sources};
use crate::store::{ReadTransaction, Reader};
use crate::{Clock, Environment, Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub rules: Vec<Rule>,
    /// How many daily backups to have.
    pub backups: Option<NonZeroUsize>,
}

/// Rules are applied in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deed {
    #[default]
    Keep,
    /// Both copies go to the trash.
    Delete,
    /// It is kept, and then leaves Hermes' store.
    MoveOut,
    Backup,
}

/// A conversation must meet every condition that is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// Where it is in the settings file.
    pub line: Option<usize>,
    pub deed: Deed,
    pub source: Option<String>,
    /// A job's id or name.
    pub cron_job: Option<String>,
    pub tag: Option<String>,
    /// Filter words, as in a search.
    pub words: Option<String>,
    /// How long it must have been idle.
    pub after: Option<String>,
}

impl Rule {
    /// The moment before which a conversation must have been last active.
    pub fn cutoff(after: &str, clock: &Clock) -> Result<f64> {
        minutes_warning(after).map_or(Ok(()), Err)?;
        let at = parse_moment(after, clock)?;
        if at > clock.now() - 60.0 {
            return Err(Error::usage(format!("{after:?} would take every conversation at once"))
                .with_hint("give an age, such as 14d"));
        }
        Ok(at)
    }

    pub fn filter_of(words: &str, clock: &Clock, environment: &Environment) -> Result<Filter> {
        let read = |environment: &Environment| Filter::of_words(words, Filter::default(), clock, environment);
        let filter = read(environment)?;
        if read(&environment.in_folder("/nowhere".into()))?.folders() != filter.folders()
            || filter.folders().iter().any(|it| it.is_relative())
        {
            return Err(Error::usage("the folder after in: depends on where maintain is started")
                .with_hint("give a folder that starts with / or ~"));
        }
        Ok(filter)
    }

    pub(super) fn is_for_everything(&self) -> bool {
        *self == Self { line: self.line, deed: self.deed, ..Self::default() }
    }

    /// One for each cron job of that name, or else one.
    pub(super) fn filters(&self, reader: &Reader) -> Result<Vec<Filter>> {
        let (clock, environment) = (&reader.clock, &reader.home().install().environment);
        let mut filter = self
            .words
            .as_ref()
            .map_or(Ok(Filter::default()), |words| Self::filter_of(words, clock, environment))?;
        let cutoff = self.after.as_ref().map(|after| Self::cutoff(after, clock)).transpose()?;
        filter.active_before = cutoff.into_iter().chain(filter.active_before).reduce(f64::min);
        filter.tags.extend(self.tag.as_deref().map(crate::model::tag::clean).transpose()?);
        if filter.mentions(&|it| !it.tags.is_empty()) {
            // A list gets by without tags that cannot be read. A rule must not.
            crate::store::Tags::read(reader.home())?;
        }
        reader.with_kept().read(|db| {
            let mut filter = filter.clone();
            if let Some(typed) = &self.source {
                let source = source_meant(typed, &BTreeSet::from_iter(stored_sources(db)?))
                    .unwrap_or_else(|| typed.clone());
                if filter.source.replace(source.clone()).is_some_and(|other| other != source) {
                    return Ok(Vec::new());
                }
            }
            let Some(job) = &self.cron_job else { return Ok(vec![filter]) };
            Ok(jobs_named(db, job)?
                .into_iter()
                .map(|job| Filter { cron_job: Some(job), ..filter.clone() })
                .collect())
        })
    }

    /// `delete source cron after 3d`
    pub fn describe(&self) -> String {
        let deed = match self.deed {
            Deed::Keep => "keep",
            Deed::Delete => "delete",
            Deed::MoveOut => "move out",
            Deed::Backup => "back up",
        };
        let conditions = [
            ("source ", &self.source),
            ("cron job ", &self.cron_job),
            ("tag ", &self.tag),
            ("", &self.words),
        ];
        let which = conditions
            .iter()
            .filter_map(|(name, value)| Some(format!("{name}{}", value.as_ref()?)))
            .reduce(|all, next| format!("{all}, {next}"));
        let after = self.after.as_ref().map(|age| format!(" after {age}"));
        format!("{deed} {}{}", which.unwrap_or("everything".into()), after.unwrap_or_default())
    }
}

fn jobs_named(db: &ReadTransaction, name: &str) -> Result<BTreeSet<String>> {
    let (sessions, wanted) = (Sessions::new(db), comparable(name));
    let named = sessions.job_names()?.iter().filter(|(_, names)| names.contains(&wanted));
    Ok(named.map(|(job, _)| job.clone()).chain([name.to_owned()]).collect())
}
