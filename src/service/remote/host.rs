//! Another machine: its link is made when one is needed, and made again after a pause if it has ended.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::link::Link;
use super::protocol::Offer;
use super::source::Remote;
use super::{Open, Route, unanswered};
use crate::service::{Catalog, Source, Sources};
use crate::store::Reader;
use crate::{Cancel, Environment, Error, Result};

/// After a refused login, more tries than this could get the user's address banned.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq)]
pub struct HostSettings {
    pub name: String,
    pub route: Route,
    /// petasos on that machine, unless it is on the `PATH`.
    pub program: Option<String>,
    pub open: Open,
    /// A link counts as broken after this much silence.
    pub timeout: Duration,
}

impl HostSettings {
    pub fn new(name: &str, route: Route) -> Self {
        Self {
            name: name.into(),
            route,
            program: None,
            open: Open::default(),
            timeout: Duration::from_secs(15),
        }
    }
}

/// The profiles of one machine.
#[derive(Clone)]
pub struct Machine {
    /// Of its petasos.
    pub version: String,
    /// The one that it uses unless another is named.
    pub current: Source,
    pub profiles: Sources,
}

impl Machine {
    pub fn here(current: Source, profiles: Sources) -> Self {
        Self { version: env!("CARGO_PKG_VERSION").into(), current, profiles }
    }
}

/// It is cheap to clone, and can change nothing by itself.
#[derive(Clone)]
pub struct Host(pub(super) Arc<Inner>);

pub(super) struct Inner {
    settings: HostSettings,
    /// This machine's home, against which the files that an export writes here are checked.
    pub(super) local: Reader,
    /// Our folder on this machine, outside any Hermes home.
    pub(super) state: PathBuf,
    /// With the pause that is due after its end.
    link: Mutex<Option<(Arc<Link>, Duration)>>,
    /// What became of actions whose links broke.
    pub(super) news: Mutex<Vec<Error>>,
}

impl Host {
    /// This starts nothing yet.
    pub fn new(settings: HostSettings, here: &Catalog, state: PathBuf) -> Self {
        Self(Arc::new(Inner {
            settings,
            local: here.reader().clone(),
            state,
            link: Mutex::default(),
            news: Mutex::default(),
        }))
    }

    pub fn name(&self) -> &str {
        &self.0.settings.name
    }

    pub fn connect(&self, cancel: &Cancel) -> Result<Machine> {
        let link = self.link(cancel)?;
        unanswered::find_out(self, &link, cancel);
        self.machine(link.offer(cancel)?)
    }

    /// The command line that reaches it, for a person to read.
    pub fn command(&self) -> String {
        self.0.settings.command_line()
    }

    /// For when petasos ends. It does not connect again.
    pub fn disconnect(&self) {
        self.0.link.lock().iter().for_each(|(link, _)| link.close());
    }

    /// What it has found out about actions whose outcome was unknown.
    pub fn news(&self) -> Vec<Error> {
        self.0.news.lock().clone()
    }

    fn machine(&self, (version, offer): &(String, Offer)) -> Result<Machine> {
        let profiles: Vec<_> =
            offer.sources.iter().map(|about| Source::new(Remote::new(self.clone(), about))).collect();
        let current =
            offer.sources.iter().position(|about| about.id == offer.current).map(|at| profiles[at].clone());
        let current = current.ok_or_else(|| self.0.settings.unreachable("offers no profile"))?;
        Ok(Machine { version: version.clone(), current, profiles: Sources(profiles) })
    }

    pub(super) fn settings(&self) -> &HostSettings {
        &self.0.settings
    }

    pub(super) fn environment(&self) -> &Environment {
        &self.0.local.home().install().environment
    }

    /// A link on which petasos has answered.
    pub(super) fn link(&self, cancel: &Cancel) -> Result<Arc<Link>> {
        let mut slot = self.0.link.lock();
        let start = |pause: Duration| {
            let link = Link::start(&self.0.settings, self.0.settings.link_command(self.environment())?)?;
            Ok::<_, Error>((Arc::new(link), pause.clamp(Duration::from_secs(1), LONGEST_PAUSE / 2)))
        };
        let present = match slot.clone() {
            None => start(Duration::ZERO)?,
            Some((link, pause)) => match link.end() {
                None => (link, pause),
                Some((why, _)) if link.is_closed() => return Err(why.clone()),
                Some(_) if link.offer_so_far().is_some() => start(Duration::ZERO)?,
                Some((why, at)) if at.elapsed() < if why.is_lasting() { LONGEST_PAUSE } else { pause } => {
                    return Err(why.clone());
                }
                Some(_) => start(2 * pause)?,
            },
        };
        let link = slot.insert(present).0.clone();
        drop(slot);
        link.offer(cancel)?;
        Ok(link)
    }
}
