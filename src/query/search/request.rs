//! A typed line as words to find and a filter.

use serde::{Deserialize, Serialize};

use super::filter_words::FilterWord;
use super::{Matcher, syntax};
use crate::model::{Filter, minutes_warning};
use crate::{Clock, Environment, Error, ErrorKind, Result};

const LONGEST_QUERY: usize = 2_048;

/// What to search for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Query {
    pub matcher: Matcher,
    pub filter: Filter,
    /// Only messages of this role, and so no titles.
    pub role: Option<String>,
    /// After the exact results come those that have most of the words, or other forms of them.
    pub related: bool,
    /// Only the indexes are asked, so text that they leave out is not found.
    pub quick: bool,
    pub(super) refused_roles: Vec<String>,
    pub(super) skips_names: bool,
    /// Why each filter word that has no effect was left out.
    pub ignored: Vec<Error>,
    /// The first of them that had a value, and so was surely meant as a filter.
    misunderstood: Option<Error>,
    /// Why a word that does apply may not mean what was intended.
    doubt: Option<Error>,
    characters: usize,
}

impl Query {
    /// Reads any line. Its filter words go on top of `base`.
    pub fn parse(line: &str, base: Filter, clock: &Clock, environment: &Environment) -> Self {
        let mut query = Self { filter: base, characters: line.chars().count(), ..Self::default() };
        let words = syntax::split(&line[..line.floor_char_boundary(4 * LONGEST_QUERY)]);
        let (mut text, mut applied) = (Vec::new(), Vec::new());
        let mut has_filter_words = false;
        for (at, word) in words.iter().enumerate() {
            let Some(mut filter_word) = FilterWord::of(word.text) else {
                text.push(word.text);
                continue;
            };
            has_filter_words = true;
            if matches!(filter_word.name, "since" | "before") {
                query.doubt = query.doubt.or(minutes_warning(filter_word.value));
            }
            let after_not = at > 0 && words[at - 1].text == "NOT";
            text.truncate(text.len() - usize::from(after_not));
            filter_word.is_negated ^= after_not;
            match filter_word
                .check_repeat(&applied)
                .and_then(|()| filter_word.narrow(&mut query, clock, environment))
            {
                Ok(()) => applied.push(filter_word),
                Err(error) => {
                    let not = if after_not { "NOT " } else { "" };
                    if !filter_word.value.is_empty() {
                        let refusal = || error.clone().context(format!("cannot use {not}{}", word.text));
                        query.misunderstood.get_or_insert_with(refusal);
                    }
                    query.ignored.push(error.context(format!("{not}{} is ignored", word.text)));
                }
            }
        }
        if has_filter_words && text.contains(&"OR") {
            let refusal = Error::usage("OR cannot be used here, because all filter words apply together");
            query.doubt =
                Some(refusal.with_hint("write alternatives with a comma, as in source:cli,telegram"));
        }
        if has_filter_words {
            // What joined filter words has nothing left to join, and must not turn into text.
            while text.pop_if(|word| syntax::is_operator(word)).is_some() {}
            text.drain(..text.iter().take_while(|word| syntax::is_operator(word)).count());
        }
        query.matcher = syntax::parse(&text);
        query
    }

    /// Whether `word` is one such as `source:cli`.
    #[doc(hidden)]
    pub fn is_filter_word(word: &str) -> bool {
        syntax::split(word).len() == 1 && FilterWord::of(word.trim()).is_some()
    }

    /// For a caller that acts on the results: refuses a line that would find more than was asked for, because
    /// a filter word in it is ignored. A word with no value, such as `before:`, can be part of a quoted text.
    pub fn check_filter_words(&self) -> Result<()> {
        let alone = || self.ignored.first().filter(|_| self.matcher.is_empty()).cloned();
        self.misunderstood.clone().or_else(alone).map_or(Ok(()), Err)
    }

    /// For a line that chooses what to delete, where a word that is passed over or misread could widen that.
    #[doc(hidden)]
    pub fn check_is_beyond_doubt(&self) -> Result<()> {
        self.check_length().and(self.check_filter_words())?;
        self.ignored.first().or(self.doubt.as_ref()).cloned().map_or(Ok(()), Err)
    }

    /// Refuses a line of over 2,048 characters, as a search does.
    pub fn check_length(&self) -> Result<()> {
        if self.characters <= LONGEST_QUERY {
            return Ok(());
        }
        Err(Error::new(ErrorKind::TooLarge, "the search is too long")
            .because(format!("it has {} characters, and the limit is {LONGEST_QUERY}", self.characters))
            .with_hint("search for a few of its words"))
    }

    /// Whether a filter or a role leaves anything out.
    #[doc(hidden)]
    pub fn is_narrowed(&self) -> bool {
        self.tests_roles() || self.filter != Filter::everything()
    }

    #[doc(hidden)]
    pub fn without_filters(&self) -> Self {
        let (matcher, related) = (self.matcher.clone(), self.related);
        Self { matcher, related, filter: Filter::everything(), ..Self::default() }
    }

    #[doc(hidden)]
    pub fn tests_roles(&self) -> bool {
        self.role.is_some() || !self.refused_roles.is_empty()
    }

    pub(super) fn admits_role(&self, role: &str) -> bool {
        self.role.as_ref().is_none_or(|it| it == role) && !self.refused_roles.iter().any(|it| it == role)
    }

    pub(super) fn searches_names(&self) -> bool {
        self.role.is_none() && !self.skips_names
    }
}
