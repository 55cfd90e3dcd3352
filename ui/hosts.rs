//! The other machines by name. Each has one link, however often it is named.

use std::path::PathBuf;
use std::sync::OnceLock;

use parking_lot::Mutex;
use petasos::service::remote::{Host, HostSettings, Machine, Open, Route};
use petasos::service::{Catalog, Source};
use petasos::{Cancel, Environment, Error, ErrorKind, Result};

use crate::log;
use crate::settings::Settings;

/// The name of this machine.
pub const LOCAL: &str = "local";

pub struct Hosts {
    catalog: Catalog,
    environment: Environment,
    listed: OnceLock<Result<Vec<HostSettings>>>,
    named: Mutex<Vec<Host>>,
}

/// Where both ends of a link note the actions that are under way.
pub fn state_folder() -> Result<PathBuf> {
    log::state_folder().ok_or_else(|| Error::not_found("this user has no home folder").with_hint("set HOME"))
}

impl Hosts {
    /// This reads nothing yet.
    pub fn new(catalog: Catalog, environment: Environment) -> Self {
        Self { catalog, environment, listed: OnceLock::new(), named: Mutex::default() }
    }

    /// The names in the settings.
    pub fn names(&self) -> Result<Vec<String>> {
        Ok(self.listed()?.iter().map(|it| it.name.clone()).collect())
    }

    fn listed(&self) -> Result<&[HostSettings]> {
        self.listed.get_or_init(|| Settings::hosts(&self.environment)).as_deref().map_err(Clone::clone)
    }

    /// A host of the settings, or else a destination of ssh. The first time, `open` goes before its settings.
    pub fn get(&self, name: &str, open: &Open) -> Result<Host> {
        let mut named = self.named.lock();
        if let Some(host) = named.iter().find(|it| it.name() == name) {
            return Ok(host.clone());
        }
        let mut settings = match self.listed()?.iter().find(|it| it.name == name) {
            Some(settings) => settings.clone(),
            None => HostSettings::new(name, Route::ssh(name)?),
        };
        let (first, usual) = (open.clone(), settings.open);
        settings.open = Open {
            home: first.home.or(usual.home),
            profile: first.profile.or(usual.profile),
            hermes: first.hermes.or(usual.hermes),
            wait: first.wait,
        };
        named.push(Host::new(settings, &self.catalog, state_folder()?));
        Ok(named[named.len() - 1].clone())
    }

    pub fn machine(&self, name: &str, cancel: &Cancel) -> Result<Machine> {
        match name {
            LOCAL => Ok(Machine::here(self.catalog.live(), self.catalog.all()?)),
            _ => self.get(name, &Open::default())?.connect(cancel),
        }
    }

    /// The profile that `HOST:PROFILE` or `HOST:` names. One word is a profile beside `from`, or else a known host.
    pub fn profile(&self, typed: &str, from: &Source, cancel: &Cancel) -> Result<Source> {
        let (host, profile) =
            typed.rsplit_once(':').unwrap_or((from.host.as_deref().unwrap_or(LOCAL), typed));
        let machine = self.machine(host, cancel)?;
        let named = machine.profiles.iter().find(|it| it.name.eq_ignore_ascii_case(profile.trim()));
        if let Some(source) = named.or(typed.ends_with(':').then_some(&machine.current)) {
            return Ok(source.clone());
        } else if typed == LOCAL || self.names().is_ok_and(|names| names.iter().any(|it| it == typed)) {
            return Ok(self.machine(typed, cancel)?.current);
        }
        if host == LOCAL
            && let Err(error) = self.catalog.named(profile)
            && error.kind() == ErrorKind::Usage
        {
            return Err(error);
        }
        let names: Vec<_> = machine.profiles.iter().map(|it| it.name.as_str()).collect();
        let hint = match &names[..] {
            [_] => "make another profile with `hermes profile create NAME`".to_owned(),
            _ => format!("choose one of {}", names.join(", ")),
        };
        let place = if host == LOCAL { String::new() } else { format!(" on {host}") };
        Err(Error::not_found(format!("there is no profile {profile:?}{place}"))
            .because("no host in the settings has that name either")
            .with_hint(format!("{hint}; for another machine, write HOST:PROFILE")))
    }

    /// An ssh that still waits for its host, or a command that lingers, would outlive petasos.
    pub fn disconnect(&self) {
        self.named.lock().iter().for_each(Host::disconnect);
    }
}
