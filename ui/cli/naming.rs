//! From the names that a command is given to conversations.

use std::collections::HashSet;
use std::io;

use petasos::model::Conversation;
use petasos::query::{Named, Naming};
use petasos::service::{Source, questions};
use petasos::{Error, ErrorKind, Result};

use super::{Context, browse};
use crate::platform::signals;

impl Context {
    /// The conversation that `name` stands for, and the source that holds it.
    pub fn locate(&self, name: &str, naming: Naming) -> Result<(Source, Named)> {
        self.require_every_host().and_then(|()| self.find(name, naming))
    }

    /// A name could mean a conversation of the host that is missing.
    fn require_every_host(&self) -> Result<()> {
        let refusal = |missing: &Error| {
            Error::new(missing.kind(), "nothing was done, since an unreachable host may have that name too")
                .because(missing.message())
                .with_hint("choose the machine with --host")
        };
        self.unreached.first().map(refusal).map_or(Ok(()), Err)
    }

    fn find(&self, name: &str, naming: Naming) -> Result<(Source, Named)> {
        let [name] = &self.names(&[name.to_owned()])?[..] else {
            return Err(Error::usage(
                "this command takes one conversation, and standard input names several",
            ));
        };
        self.call(|call| self.sources()?.find(name, naming, call))
    }

    /// For a command that only reads. A person can also give part of a title, and picks one if several have it.
    pub fn locate_to_read(&self, name: &str) -> Result<(Source, Named)> {
        let unknown = match self.find(name, Naming::Plain) {
            Err(error) if error.kind() == ErrorKind::NotFound && self.can_ask() => error,
            outcome => return outcome,
        };
        let mut fits = self.ask_all(questions::WithTitleLike { name: name.into(), limit: 2 })?.found;
        if fits.len() > 1 && !self.is_dumb() {
            fits = browse::pick_by_title(self, name)?;
        }
        let [only] = &fits[..] else { return Err(unknown) };
        self.located(only)
    }

    /// All names are resolved before anything changes, so that one mistake changes nothing.
    pub fn locate_all(&self, typed: &[String]) -> Result<Vec<Conversation>> {
        let names = self.require_every_host().and_then(|()| self.names(typed))?;
        match &self.sources()?[..] {
            [only] => self.ask_in(only, questions::FindAll { names }),
            _ => names.iter().map(|name| Ok(self.locate(name, Naming::Plain)?.1.conversation)).collect(),
        }
    }

    /// For a row that has been listed.
    pub fn located(&self, row: &Conversation) -> Result<(Source, Named)> {
        let source = self.sources()?.holding(row)?;
        let named = self.ask_in(&source, questions::Find { name: row.id.clone(), naming: Naming::Plain })?;
        Ok((source, named))
    }

    /// The names, with those of standard input in place of `-`. Each line there gives one, up to a tab, as `list` prints them.
    pub fn names(&self, typed: &[String]) -> Result<Vec<String>> {
        let Some(at) = typed.iter().position(|name| name == "-") else { return Ok(typed.to_vec()) };
        let input = io::read_to_string(signals::Stdin)
            .map_err(|error| Error::io("cannot read ids from standard input", &error))?;
        let mut seen = HashSet::new();
        let lines = input
            .trim_start_matches('\u{feff}')
            .lines()
            .filter_map(|line| Some(line.split('\t').next()?.trim().to_owned()));
        let read: Vec<_> = lines.filter(|name| !name.is_empty() && seen.insert(name.clone())).collect();
        if read.is_empty() {
            // For some commands, no name means every conversation.
            return Err(Error::usage("standard input has no id")
                .with_hint("give one id per line, as `petasos list` prints them"));
        }
        Ok([&typed[..at], &read, &typed[at + 1..]].concat())
    }
}
