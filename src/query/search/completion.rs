//! Finishing the filter word that is being typed.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::filter_words::{FILTER_WORDS, FilterWord, ROLES, STATES};
use super::{stored_sources, syntax};
use crate::Result;
use crate::store::{Cells, ReadTransaction};

/// Models and folders are offered from this many of the latest sessions.
const RECENT_SESSIONS: usize = 300;
const AGES: &[&str] = &["1d", "7d", "30d", "90d", "today", "yesterday"];

/// A way to finish the word that is being typed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Completion {
    /// The bytes of the line that `text` replaces.
    pub replaces: Range<usize>,
    /// Such as `source:` or `source:telegram`.
    pub text: String,
    pub help: &'static str,
}

/// The values that a store offers for filter words. The default has only the fixed ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vocabulary {
    sources: Vec<String>,
    models: Vec<String>,
    folders: Vec<String>,
    branches: Vec<String>,
    tags: Vec<String>,
}

impl Vocabulary {
    /// Adds the values of one store. It reads an index and a few hundred rows.
    pub fn with_store(&self, db: &ReadTransaction) -> Result<Self> {
        let mut known = self.clone();
        let add = |values: &mut Vec<String>, value: Option<String>| {
            values.extend(value.filter(|value| !values.contains(value) && !value.contains('"')));
        };
        stored_sources(db)?.into_iter().for_each(|source| add(&mut known.sources, Some(source)));
        let tags: BTreeSet<_> = db.tags().sessions.into_values().flat_map(|it| it.tags).collect();
        tags.into_iter().for_each(|tag| add(&mut known.tags, Some(tag)));
        let columns = db.schema.sessions.select("model git_repo_root cwd git_branch");
        let recent = format!("SELECT {columns} FROM sessions ORDER BY rowid DESC LIMIT {RECENT_SESSIONS}");
        db.all(&recent, [], |row| {
            add(&mut known.models, row.name(0).and_then(|model| model.rsplit('/').next().map(Into::into)));
            add(&mut known.folders, row.name(1).or_else(|| row.name(2)));
            add(&mut known.branches, row.name(3));
        })?;
        Ok(known)
    }

    pub(crate) fn merge(parts: Vec<Self>) -> Self {
        let all = |values: fn(&Self) -> &Vec<String>| {
            let mut seen = BTreeSet::new();
            parts.iter().flat_map(values).filter(|value| seen.insert(*value)).cloned().collect()
        };
        let (sources, models) = (all(|it| &it.sources), all(|it| &it.models));
        Self {
            sources,
            models,
            folders: all(|it| &it.folders),
            branches: all(|it| &it.branches),
            tags: all(|it| &it.tags),
        }
    }

    /// Completions for the last word of `line`, which is what stands before the cursor.
    pub fn complete(&self, line: &str) -> Vec<Completion> {
        let last = syntax::split(line).pop().filter(|word| word.start + word.text.len() == line.len());
        let Some(word) = last else { return Vec::new() };
        let sign = if word.text.starts_with('-') { "-" } else { "" };
        let offer =
            |text, help| Completion { replaces: word.start..line.len(), text: format!("{sign}{text}"), help };
        let Some(filter_word @ FilterWord { name, value, .. }) = FilterWord::of(word.text) else {
            let typed = &word.text[sign.len()..];
            let begun = FILTER_WORDS.iter().filter(|(name, _)| typed.len() > 1 && name.starts_with(typed));
            return begun.map(|(name, help)| offer(format!("{name}:"), *help)).collect();
        };
        let help = FILTER_WORDS.iter().find(|(known, _)| *known == name).map_or("", |(_, help)| help);
        let last_comma = value.rfind(',').filter(|_| filter_word.takes_alternatives());
        let (earlier, typed) = value.split_at(last_comma.map_or(0, |at| at + 1));
        let (typed, mut values) = (typed.to_lowercase(), self.values(name));
        if values.iter().any(|value| value.to_lowercase() == typed) {
            return Vec::new();
        }
        let is_path_like = matches!(name, "model" | "in" | "branch");
        values.retain(|it| it.to_lowercase().find(&typed).is_some_and(|at| at == 0 || is_path_like));
        let quote = |value: &str| if value.contains(char::is_whitespace) { "\"" } else { "" };
        values
            .iter()
            .map(|value| offer(format!("{name}:{earlier}{0}{value}{0}", quote(value)), help))
            .collect()
    }

    /// The line to search for while it is being typed, so that `source:tel` does not empty the screen.
    /// A half-typed value at its end is finished if only one fits, and left out if several do.
    pub fn settle(&self, line: &str) -> String {
        let completions = self.complete(line);
        let Some(first) = completions.first() else { return line.to_owned() };
        let (head, last) = line.split_at(first.replaces.start);
        match FilterWord::of(last).map(|it| (it.name, it.value)) {
            Some(("source" | "role" | "is" | "in", value)) if !value.is_empty() && completions.len() == 1 => {
                format!("{head}{}", first.text)
            }
            Some(("in", value)) if self.folders.iter().any(|it| it.ends_with(&format!("/{value}"))) => {
                line.to_owned()
            }
            Some(("source" | "role" | "is" | "in", _)) => head.to_owned(),
            _ => line.to_owned(),
        }
    }

    fn values(&self, name: &str) -> Vec<&str> {
        let stored = match name {
            "source" => &self.sources,
            "model" => &self.models,
            "in" => &self.folders,
            "branch" => &self.branches,
            "tag" => &self.tags,
            "role" => return ROLES.to_vec(),
            "is" => return STATES.to_vec(),
            "since" | "before" => return AGES.to_vec(),
            _ => return Vec::new(),
        };
        stored.iter().map(String::as_str).collect()
    }
}
