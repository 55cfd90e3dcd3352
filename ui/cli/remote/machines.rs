//! What `--host` and `--all-hosts` choose.

use petasos::service::remote::{Host, Machine, Open};
use petasos::{Cancel, Result};

use crate::cli::args::Global;
use crate::hosts::{Hosts, LOCAL};

#[derive(Clone)]
pub struct Choice {
    pub has_local: bool,
    pub hosts: Vec<Host>,
}

impl Global {
    pub fn names_hosts(&self) -> bool {
        self.all_hosts || !self.host.is_empty()
    }

    /// If not, `--home`, `--hermes` and `-p` are about the hosts alone.
    pub fn includes_local(&self) -> bool {
        self.all_hosts || self.host.is_empty() || self.host.iter().any(|name| name == LOCAL)
    }
}

impl Choice {
    pub fn of(options: &Global, known: &Hosts) -> Result<Self> {
        let has_local = options.includes_local();
        let (home, hermes) =
            if has_local { (None, None) } else { (options.home.clone(), options.hermes.clone()) };
        let open = Open { home, hermes, profile: options.profile.clone(), wait: options.wait };
        let (listed, mut hosts) =
            (if options.all_hosts { known.names()? } else { Vec::new() }, Vec::<Host>::new());
        for name in options.host.iter().chain(&listed).filter(|name| *name != LOCAL) {
            if hosts.iter().all(|it| it.name() != name) {
                hosts.push(known.get(name, &open)?);
            }
        }
        Ok(Self { has_local, hosts })
    }

    pub fn is_several(&self) -> bool {
        self.hosts.len() + usize::from(self.has_local) > 1
    }
}

/// All at once, so that they take as long as the slowest.
pub fn connect_all(hosts: &[Host], cancel: &Cancel) -> Vec<Result<Machine>> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = hosts.iter().map(|host| scope.spawn(|| host.connect(cancel))).collect();
        threads
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
