//! `serve`: the far end of `--host`.

use std::io::{self, IsTerminal};

use petasos::service::remote::{Open, Server};
use petasos::service::{Sources, actions};
use petasos::{Cancel, Environment, Error, Result};

use crate::cli::args::Global;
use crate::cli::{Context, Exit, report};
use crate::hosts;
use crate::platform::signals;

#[derive(clap::Args)]
pub struct ServeArgs {
    /// Take requests on standard input and answer on standard output, as lines of JSON
    #[arg(long, required_unless_present = "terminal")]
    stdio: bool,
    /// Refuse every change, turn and repair
    #[arg(long)]
    read_only: bool,
    /// Run the chat that a client has prepared under this token
    #[arg(long, hide = true, conflicts_with_all = ["stdio", "read_only"])]
    terminal: Option<String>,
}

impl ServeArgs {
    pub fn run(self, options: &Global, environment: &Environment, cancel: Cancel) -> Result<Exit> {
        if options.names_hosts() || options.dry_run {
            return Err(Error::usage("serve takes neither a host nor --dry-run")
                .with_hint("--read-only keeps clients from changing anything"));
        }
        let server =
            Server { state: hosts::state_folder()?, read_only: self.read_only, cancel: cancel.clone() };
        let open = |options| Context::new(options, environment.clone(), cancel.clone());
        if let Some(token) = &self.terminal {
            let (home, chat) = server.take_chat(token)?;
            let context = open(Global { home: Some(home), ..options.clone() })?;
            let run = || {
                context.call_without_meter(|call| {
                    context.service.act(&context.source, actions::RunChat { chat }, call)
                })
            };
            let (code, warnings) = signals::with_time_to_clean_up(run)?;
            warnings.iter().for_each(report::warn);
            return code.map(Exit);
        }
        if io::stdin().is_terminal() {
            report::note("This is for another petasos, which starts it with --host. Ctrl-D ends it.");
        }
        // It holds the demo's home.
        let mut opened = None;
        let serve = || {
            server.serve(io::stdin(), io::stdout(), |wanted| {
                let context = opened.insert(open(self.allowed(options, wanted)?)?);
                let home = context.home.path();
                if context.options.home.is_some() && !home.is_dir() {
                    let error = Error::not_found(format!("{} does not exist", home.display()));
                    return Err(error.with_hint("check the host's home"));
                }
                let mut sources = vec![context.source.clone()];
                if options.profile.is_none() && options.store.is_none() {
                    let all = context.service.catalog().all()?.0;
                    sources.retain(|current| all.iter().all(|it| it.id != current.id));
                    sources.extend(all);
                }
                Ok((context.service.clone(), Sources(sources)))
            })
        };
        signals::with_time_to_clean_up(serve).map(|()| Exit::DONE)
    }

    /// What this command line fixes, a client cannot change.
    fn allowed(&self, own: &Global, wanted: Open) -> Result<Global> {
        fn either<T: Clone + PartialEq>(
            what: &str,
            own: &Option<T>,
            is_fixed: bool,
            wanted: Option<T>,
        ) -> Result<Option<T>> {
            if (is_fixed || own.is_some()) && wanted.is_some() && wanted != *own {
                return Err(Error::usage(format!("`petasos serve` on that host allows no other {what}"))
                    .with_hint("leave it out here, or change it there"));
            }
            Ok(wanted.or(own.clone()))
        }
        Ok(Global {
            home: either("home", &own.home, self.read_only, wanted.home)?,
            profile: either("profile", &own.profile, false, wanted.profile)?,
            hermes: either("Hermes", &own.hermes, self.read_only, wanted.hermes)?,
            wait: wanted.wait.or(own.wait).map(|wait| wait.min(crate::cli::args::LONGEST_WAIT)),
            ..own.clone()
        })
    }
}
