//! What every command is given: the home, the clock and the global options.

use std::cell::RefCell;

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use petasos::action::cleanup::Plan;
use petasos::demo::Demo;

use petasos::query::Across;
use petasos::service::actions::Action;
use petasos::service::questions::Question;
use petasos::service::remote::Machine;
use petasos::service::{Call, Choice, Event, Service, Source, Sources, questions};
use petasos::{Cancel, Clock, Environment, Error, ErrorKind, Home, Result, WaitPolicy};

use super::args::Global;
use super::progress::Meter;
use super::{Exit, output, remote, report};
use crate::hosts::Hosts;
use crate::platform::{handover, signals};
use crate::text;

pub struct Context {
    pub options: Global,
    pub environment: Environment,
    pub clock: Clock,
    pub cancel: Cancel,
    pub home: Home,
    /// The source of `home`, or of the first host that answers if this machine is not chosen.
    pub source: Source,
    pub service: Service,
    pub hosts: Arc<Hosts>,
    pub choice: remote::Choice,
    /// The chosen hosts that have answered, and why the others have not.
    machines: Vec<Machine>,
    pub unreached: Vec<Error>,
    warned: RefCell<Vec<String>>,
    /// Dropping it removes the demo's home.
    _demo: Option<Demo>,
}

/// What the profiles answered.
pub struct Answers<T> {
    pub found: T,
    /// Why the last profile that failed is missing.
    pub failure: Option<Error>,
}

impl<T> From<Across<T>> for Answers<T> {
    fn from(mut across: Across<T>) -> Self {
        across.failures.iter().for_each(report::warn);
        Self { failure: across.failures.pop(), found: across.answer }
    }
}

impl<T> Answers<T> {
    /// How to end once what was found has been printed.
    pub fn exit(&self) -> Result<Exit> {
        Ok(report::exit_with(self.failure.clone().map(|error| error.context("the result is partial"))))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.hosts.disconnect();
    }
}

impl Context {
    pub fn new(options: Global, environment: Environment, cancel: Cancel) -> Result<Self> {
        let clock = Clock::system();
        if options.demo && options.home.is_some() {
            return Err(
                Error::usage("--demo and --home each choose a home").with_hint("give only one of them")
            );
        }
        let demo = options
            .demo
            .then(|| signals::with_time_to_clean_up(|| Demo::build(&environment, &clock)))
            .transpose()?;
        if let Some(demo) = &demo {
            signals::remove_on_exit(demo.folder().to_owned());
        }
        let (home, profile, hermes) = match options.includes_local() {
            true => (options.home.as_ref(), options.profile.as_deref(), options.hermes.as_ref()),
            false => (None, None, None),
        };
        let named = demo.as_ref().map(|demo| demo.home().clone());
        let named = named.or_else(|| home.map(|path| Home::at(path, &environment)));
        let home = match (named, profile) {
            (Some(home), Some(profile)) => home.with_profile(profile)?,
            (Some(home), None) => home,
            (None, profile) => Home::find(&environment, profile)?,
        };
        let home = match hermes {
            Some(program) => home.used_by(program),
            None => home,
        };
        let service =
            Service::new(home.clone(), options.wait.unwrap_or(WaitPolicy::DEFAULT_WAIT), clock.clone());
        let service = match &options.store {
            Some(file) => service.with_backup(file)?,
            None => service,
        };
        let (source, (machines, unreached, warned)) = (service.catalog().current(), Default::default());
        let hosts = Arc::new(Hosts::new(service.catalog().clone(), environment.clone()));
        let choice = remote::Choice::of(&options, &hosts)?;
        Ok(Self {
            options,
            environment,
            clock,
            cancel,
            home,
            source,
            service,
            hosts,
            choice,
            machines,
            unreached,
            warned,
            _demo: demo,
        })
    }

    /// A host that does not answer is a warning, as long as another machine is left.
    pub fn connect(&mut self) -> Result<()> {
        if self.choice.hosts.is_empty() {
            return Ok(());
        }
        let outcomes =
            self.waiting_for("connecting", || remote::connect_all(&self.choice.hosts, &self.cancel));
        self.cancel.check()?;
        outcomes
            .into_iter()
            .for_each(|it| it.map_or_else(|error| self.unreached.push(error), |it| self.machines.push(it)));
        self.choice.hosts.iter().flat_map(|host| host.news()).for_each(|news| self.warn_once(&news));
        let fatal = self.unreached.pop_if(|_| !self.choice.has_local && self.machines.is_empty());
        self.unreached.iter().for_each(report::warn);
        if let Some(first) = self.machines.first().filter(|_| !self.choice.has_local) {
            self.source = first.current.clone();
        }
        fatal.map_or(Ok(()), Err)
    }

    /// The sources that the command is about: one of each machine, or all with `-A`.
    pub fn sources(&self) -> Result<Sources> {
        if self.options.all_profiles && self.options.store.is_none() {
            self.every_profile()
        } else {
            Ok(self.current_profiles())
        }
    }

    pub fn current_profiles(&self) -> Sources {
        let local = self.choice.has_local.then(|| self.source.clone());
        Sources(local.into_iter().chain(self.machines.iter().map(|it| it.current.clone())).collect())
    }

    /// Of the chosen machines.
    pub fn every_profile(&self) -> Result<Sources> {
        let local = if self.choice.has_local { self.service.catalog().all()?.0 } else { Vec::new() };
        Ok(Sources(
            local.into_iter().chain(self.machines.iter().flat_map(|it| it.profiles.0.clone())).collect(),
        ))
    }

    /// Whether results must say where they are from.
    pub fn covers_several(&self) -> bool {
        self.options.all_profiles || self.choice.is_several()
    }

    /// For commands that have no meaning across profiles.
    pub fn require_one_profile(&self) -> Result<()> {
        if self.options.all_profiles {
            return Err(Error::usage("this command works on one profile at a time")
                .with_hint("use -p NAME in place of -A"));
        }
        self.require_one_machine()
    }

    pub fn require_one_machine(&self) -> Result<()> {
        if self.choice.is_several() {
            return Err(Error::usage("this command works on one machine at a time")
                .with_hint("name one with --host, or none for this machine"));
        }
        Ok(())
    }

    /// Shows `step` on a terminal if `work` lasts.
    pub fn waiting_for<T>(&self, step: &'static str, work: impl FnOnce() -> T) -> T {
        let _meter = Meter::saying(step);
        work()
    }

    /// Lends `work` a call whose progress and warnings go to stderr.
    pub fn call<T>(&self, work: impl FnOnce(&mut Call) -> T) -> T {
        self.call_with(Some(Meter::saying("reading")), work)
    }

    /// The same while another program has the terminal, over which nothing may be drawn.
    pub fn call_without_meter<T>(&self, work: impl FnOnce(&mut Call) -> T) -> T {
        self.call_with(None, work)
    }

    /// The same for work that has cleaning up to do if a signal comes, and gets time for that.
    pub fn careful_call<T>(&self, work: impl FnOnce(&mut Call) -> T) -> T {
        signals::with_time_to_clean_up(|| self.call_with(Some(Meter::start()), work))
    }

    fn call_with<T>(&self, meter: Option<Meter>, work: impl FnOnce(&mut Call) -> T) -> T {
        let mut call = Call::new(self.cancel.clone(), move |event| match event {
            Event::Progress(step) => meter.iter().for_each(|meter| meter.update(step)),
            Event::Warning(warning) => Meter::beside(meter.as_ref(), || report::warn(&warning)),
            _ => {}
        });
        call.input = Some(Box::new(signals::Stdin));
        call.terminal = Some(handover::run);
        work(&mut call)
    }

    pub fn ask<Q: Question>(&self, question: Q) -> Result<Q::Answer> {
        self.ask_in(&self.source, question)
    }

    pub fn ask_in<Q: Question>(&self, source: &Source, question: Q) -> Result<Q::Answer> {
        self.call(|call| source.ask(question, call))
    }

    /// For a question that works on copies or writes files, which it must get time to remove.
    pub fn ask_carefully<Q: Question>(&self, question: Q) -> Result<Q::Answer> {
        self.careful_call(|call| self.source.ask(question, call))
    }

    /// With `-A` a broken profile is a warning, and does not hide the others.
    pub fn ask_all<Q: questions::Merge>(&self, question: Q) -> Result<Answers<Q::Answer>> {
        self.call(|call| self.sources()?.ask(question, call)).map(Answers::from)
    }

    pub fn act<A: Action>(&self, action: A) -> Result<A::Answer> {
        self.act_in(&self.source, action)
    }

    pub fn act_in<A: Action>(&self, source: &Source, action: A) -> Result<A::Answer> {
        self.careful_call(|call| self.service.act(source, action, call))
    }

    pub fn plan_removal(&self, choice: Choice) -> Result<Plan> {
        if self.options.dry_run {
            return self.ask(questions::PlanRemoval { choice });
        }
        self.careful_call(|call| self.service.plan_removal(&self.source, choice, call))
    }

    /// Prints a result: `json` for `--json`, or else `text`.
    pub fn print(&self, json: &impl serde::Serialize, text: impl AsRef<str>) -> Result<Exit> {
        if self.options.json { output::json(json) } else { output::line(text) }.map(|()| Exit::DONE)
    }

    /// Whether to colour what goes to stdout.
    pub fn colour(&self) -> bool {
        io::stdout().is_terminal() && self.environment.get("NO_COLOR").is_none() && !self.is_dumb()
    }

    pub fn is_dumb(&self) -> bool {
        self.environment.get("TERM").is_some_and(|name| name == "dumb")
    }

    /// Whether a person is there to answer a question that a script need not.
    pub fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal() && !self.options.json
    }

    /// Asks a yes-or-no question, unless `--yes` answered it. With nobody to ask, that is wrong usage.
    pub fn confirm(&self, question: &str) -> Result<bool> {
        if self.options.yes {
            return Ok(true);
        }
        if !io::stdin().is_terminal() {
            return Err(Error::usage("this needs a confirmation, and there is no terminal to ask on")
                .because(question)
                .with_hint("pass --yes to go ahead, or --dry-run to see what would happen"));
        }
        self.give_warnings();
        let _ = write!(io::stderr(), "{} [y/N] ", text::one_line(question));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).map_err(|error| Error::io("cannot read the answer", &error))?;
        self.cancel.check()?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Prints the store's standing warnings, each once.
    pub fn give_warnings(&self) {
        let all =
            self.sources().unwrap_or_default().ask_quietly(questions::Warnings {}, &mut Call::default());
        all.iter().flat_map(|(_, warnings)| warnings).for_each(|warning| self.warn_once(warning));
    }

    /// Keeps back a standing warning that would only repeat the error with which the command ends.
    pub fn leave_to_error(&self, error: &Error) {
        let repeated = self.ask(questions::Warnings {}).into_iter().flatten().filter_map(|warning| {
            warning.cause().filter(|cause| error.to_string().contains(cause)).map(str::to_owned)
        });
        self.warned.borrow_mut().extend(repeated.filter(|_| error.kind() != ErrorKind::WalUnsupported));
    }

    /// Prints a warning, unless one with the same cause was printed before.
    pub fn warn_once(&self, warning: &Error) {
        let key = warning.cause().unwrap_or(warning.message()).to_owned();
        if !self.warned.borrow().contains(&key) {
            report::warn(warning);
            self.warned.borrow_mut().push(key);
        }
    }
}
