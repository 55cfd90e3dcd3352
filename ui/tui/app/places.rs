//! Which machines and which of their profiles are shown.

use std::sync::Arc;

use petasos::model::Conversation;
use petasos::service::remote::{Host, Machine};
use petasos::service::{Source, Sources};
use petasos::{Error, Result};

use super::{App, Loaded};
use crate::hosts::{Hosts, LOCAL};
use crate::tui::{Effect, Pace, Read, Setup, Task};
use crate::wording;

#[derive(PartialEq)]
enum Profiles {
    /// The one that each machine uses.
    Current,
    Named(String),
    All,
}

pub struct Places {
    known: Arc<Hosts>,
    /// Those that the command line named.
    first_hosts: Vec<String>,
    local: Machine,
    shows_local: bool,
    hosts: Vec<(Host, Loaded<Machine>)>,
    profiles: Profiles,
}

impl Places {
    pub fn new(setup: &Setup) -> Self {
        let only = setup.sources.first().filter(|_| !setup.all_profiles).cloned();
        Self {
            known: setup.hosts.clone(),
            first_hosts: setup.shown_hosts.iter().map(|host| host.name().into()).collect(),
            local: Machine::here(only.unwrap_or_else(|| setup.catalog.current()), setup.sources.clone()),
            shows_local: !setup.sources.is_empty(),
            hosts: setup.shown_hosts.iter().map(|host| (host.clone(), None)).collect(),
            profiles: if setup.all_profiles { Profiles::All } else { Profiles::Current },
        }
    }

    fn machines(&self) -> impl Iterator<Item = &Machine> {
        let answered = self.hosts.iter().filter_map(|(_, machine)| machine.as_ref()?.as_ref().ok());
        self.shows_local.then_some(&self.local).into_iter().chain(answered)
    }

    /// Of the machines that are shown.
    pub fn every_profile(&self) -> Sources {
        Sources(self.machines().flat_map(|it| it.profiles.0.clone()).collect())
    }

    fn sources(&self) -> Sources {
        match &self.profiles {
            Profiles::Current => Sources(self.machines().map(|it| it.current.clone()).collect()),
            Profiles::Named(name) => {
                Sources(self.every_profile().0.into_iter().filter(|it| it.name == *name).collect())
            }
            Profiles::All => self.every_profile(),
        }
    }

    pub fn profile_names(&self) -> Vec<String> {
        let mut seen = std::collections::HashSet::new();
        self.every_profile()
            .iter()
            .map(|it| it.name.clone())
            .filter(|name| seen.insert(name.clone()))
            .collect()
    }

    pub fn host_names(&self) -> Result<Vec<String>> {
        let mut names = self.known.names()?;
        names.extend(Vec::from_iter(self.first_hosts.iter().filter(|name| !names.contains(name)).cloned()));
        Ok(names)
    }

    fn count(&self) -> usize {
        self.hosts.len() + usize::from(self.shows_local)
    }

    /// The hosts that have neither answered nor failed.
    pub fn connecting(&self) -> impl Iterator<Item = &str> {
        self.hosts.iter().filter(|(_, machine)| machine.is_none()).map(|(host, _)| host.name())
    }

    pub fn failures(&self) -> impl Iterator<Item = &Error> {
        self.hosts.iter().filter_map(|(_, machine)| machine.as_ref()?.as_ref().err())
    }
}

impl App {
    pub(super) fn connect(&mut self) {
        self.apply(Effect::Connect(self.places.hosts.iter().map(|(host, _)| host.clone()).collect()));
    }

    pub(super) fn on_profiles(&mut self, profiles: Sources) {
        self.places.local.profiles = profiles;
    }

    pub(super) fn on_connected(&mut self, name: &str, machine: Result<Machine>) {
        let Some((_, state)) = self.places.hosts.iter_mut().find(|(host, _)| host.name() == name) else {
            return;
        };
        let has_answered = machine.is_ok();
        *state = Some(machine);
        if has_answered {
            self.list.recount();
            self.show_sources();
        }
    }

    /// `/host [NAME...|all]`
    pub(super) fn choose_hosts(&mut self, typed: &str) -> Result<()> {
        let mut names: Vec<_> =
            typed.split([' ', ',']).filter(|it| !it.is_empty()).map(str::to_owned).collect();
        if names.is_empty() && !self.places.hosts.is_empty() && self.places.shows_local {
            names = vec![LOCAL.into()];
        } else if names.is_empty() || names == ["all"] {
            names = self.places.host_names()?;
            if names.is_empty() {
                return Err(Error::not_found("no host is set up in the settings")
                    .with_hint("type /host USER@HOST, or add [hosts.NAME] with `petasos settings --edit`"));
            }
            names.push(LOCAL.into());
        }
        names.sort();
        names.dedup();
        let hosts = names
            .iter()
            .filter(|name| *name != LOCAL)
            .map(|name| Ok((self.places.known.get(name, &Default::default())?, None)));
        (self.places.hosts, self.places.shows_local) =
            (hosts.collect::<Result<_>>()?, names.iter().any(|it| it == LOCAL));
        if matches!(self.places.profiles, Profiles::Named(_)) {
            self.places.profiles = Profiles::Current;
        }
        self.connect();
        self.start_over();
        Ok(())
    }

    /// `/profile [NAME|all]`
    pub(super) fn choose_profile(&mut self, typed: &str) -> Result<()> {
        let names = self.places.profile_names();
        self.places.profiles = match names.iter().find(|name| name.eq_ignore_ascii_case(typed)) {
            Some(name) => Profiles::Named(name.clone()),
            None if typed.is_empty() && self.places.profiles == Profiles::All => {
                Profiles::Named(self.current_source()?.name.clone())
            }
            None if typed.is_empty() || typed == "all" => Profiles::All,
            None => {
                let hint = format!("choose one of {}, or all", names.join(", "));
                return Err(Error::usage(format!("there is no profile {typed:?}")).with_hint(hint));
            }
        };
        self.start_over();
        Ok(())
    }

    fn start_over(&mut self) {
        (self.list.narrowing, self.report, self.notice) = (None, None, None);
        self.list.marked.clear();
        self.list.restart(None);
        self.show_sources();
    }

    fn show_sources(&mut self) {
        (self.sources, self.vocabulary, self.quick_check_due) = (self.places.sources(), None, true);
        self.apply(Effect::Watch(self.sources.clone()));
        self.ask(Read::Views(self.sources.clone()), Pace::Now);
        self.reload(Pace::Now);
    }

    /// `/pull`
    pub(super) fn pull(&mut self) -> Result<()> {
        let mut choices = self.marked_or_all()?;
        choices.retain(|(source, _)| source.host.is_some());
        if choices.is_empty() {
            return Err(Error::usage(
                "/pull copies from other machines, and none of these conversations is on one",
            )
            .with_hint("show a machine with /host NAME, or use /keep for this one"));
        }
        self.start_on_marks("pull", Task::Pull(choices));
        Ok(())
    }

    /// The source of the selected row, or with no row the first.
    pub(super) fn current_source(&self) -> Result<Source> {
        let selected = self.list.selected().and_then(|row| self.target(&row.conversation).ok());
        selected.map_or_else(|| self.first_source(), |target| Ok(target.source))
    }

    pub(super) fn first_source(&self) -> Result<Source> {
        self.sources.first().cloned().ok_or_else(|| {
            Error::not_found("no host has answered yet").with_hint("/host local shows this machine")
        })
    }

    /// Where a row is, if the list has rows from several places.
    pub fn place_of(&self, row: &Conversation) -> String {
        let is_several = self.places.count() > 1;
        if is_several || self.sources.len() > 1 {
            wording::place(row.host.as_deref(), &row.profile, is_several)
        } else {
            String::new()
        }
    }

    /// For the header.
    pub fn place_shown(&self) -> String {
        match (&self.sources[..], &self.places.hosts[..]) {
            _ if self.places.count() > 1 => format!("{} machines", self.places.count()),
            ([only], _) => only.place(),
            ([], [(host, _)]) => host.name().into(),
            (_, [(host, _)]) => format!("{}, all profiles", host.name()),
            _ => "all profiles".into(),
        }
    }

    /// `waiting for pi, server`, if any machine has yet to give its part of the view.
    pub fn waiting_for(&self) -> Option<String> {
        let asked = self.report().map_or(self.list.awaited(), |report| &report.awaited);
        let names: Vec<_> = self.places.connecting().chain(asked.iter().map(String::as_str)).collect();
        (!names.is_empty()).then(|| format!("waiting for {}", names.join(", ")))
    }
}
