//! What every command is given: the home, the clock and the global options.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};

use petasos::action::cleanup::Plan;
use petasos::demo::Demo;
use petasos::model::Conversation;
use petasos::query::{Across, Named, Naming};
use petasos::service::actions::Action;
use petasos::service::questions::Question;
use petasos::service::{Call, Choice, Event, Service, Source, Sources, questions};
use petasos::{Cancel, Clock, Environment, Error, ErrorKind, Home, Result, WaitPolicy};

use super::args::Global;
use super::progress::Meter;
use super::{Exit, browse, output, report};
use crate::platform::{handover, signals};
use crate::text;

pub struct Context {
    pub options: Global,
    pub environment: Environment,
    pub clock: Clock,
    pub cancel: Cancel,
    pub home: Home,
    /// The source of `home`.
    pub source: Source,
    pub service: Service,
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
        let named = demo.as_ref().map(|demo| demo.home().clone());
        let named = named.or_else(|| options.home.as_ref().map(|path| Home::at(path, &environment)));
        let home = match (named, options.profile.as_deref()) {
            (Some(home), Some(profile)) => home.with_profile(profile)?,
            (Some(home), None) => home,
            (None, profile) => Home::find(&environment, profile)?,
        };
        let home = match &options.hermes {
            Some(program) => home.used_by(program),
            None => home,
        };
        let service =
            Service::new(home.clone(), options.wait.unwrap_or(WaitPolicy::DEFAULT_WAIT), clock.clone());
        let service = match &options.store {
            Some(file) => service.with_backup(file)?,
            None => service,
        };
        let (source, warned) = (service.catalog().current(), RefCell::default());
        Ok(Self { options, environment, clock, cancel, home, source, service, warned, _demo: demo })
    }

    /// The sources that the command is about: one, or all with `-A`.
    pub fn sources(&self) -> Result<Sources> {
        if self.options.all_profiles && self.options.store.is_none() {
            self.service.catalog().all()
        } else {
            Ok(Sources(vec![self.source.clone()]))
        }
    }

    /// For commands that have no meaning across profiles.
    pub fn require_one_profile(&self) -> Result<()> {
        if self.options.all_profiles {
            return Err(Error::usage("this command works on one profile at a time")
                .with_hint("use -p NAME in place of -A"));
        }
        Ok(())
    }

    /// Lends `work` a call whose progress and warnings go to stderr.
    pub fn call<T>(&self, work: impl FnOnce(&mut Call) -> T) -> T {
        self.call_with(None, work)
    }

    /// The same for work that has cleaning up to do if a signal comes, and gets time for that.
    pub fn careful_call<T>(&self, work: impl FnOnce(&mut Call) -> T) -> T {
        signals::with_time_to_clean_up(|| self.call_with(Some(Meter::start()), work))
    }

    fn call_with<T>(&self, mut meter: Option<Meter>, work: impl FnOnce(&mut Call) -> T) -> T {
        let mut call = Call::new(self.cancel.clone(), move |event| match event {
            Event::Progress(step) => meter.get_or_insert_with(Meter::start).update(step),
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

    /// The conversation that `name` stands for, and the source that holds it.
    pub fn locate(&self, name: &str, naming: Naming) -> Result<(Source, Named)> {
        let [name] = &self.names(&[name.to_owned()])?[..] else {
            return Err(Error::usage(
                "this command takes one conversation, and standard input names several",
            ));
        };
        self.call(|call| self.sources()?.find(name, naming, call))
    }

    /// For a command that only reads. A person can also give part of a title, and picks one if several have it.
    pub fn locate_to_read(&self, name: &str) -> Result<(Source, Named)> {
        let unknown = match self.locate(name, Naming::Plain) {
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
        let names = self.names(typed)?;
        match &self.sources()?[..] {
            [only] => self.ask_in(only, questions::FindAll { names }),
            _ => names.iter().map(|name| Ok(self.locate(name, Naming::Plain)?.1.conversation)).collect(),
        }
    }

    /// For a row that has been listed.
    pub fn located(&self, row: &Conversation) -> Result<(Source, Named)> {
        let source = self.sources()?.holding(row)?;
        Ok((
            source.clone(),
            self.ask_in(&source, questions::Find { name: row.id.clone(), naming: Naming::Plain })?,
        ))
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
                .with_hint("give one a line, as `petasos list` prints them"));
        }
        Ok([&typed[..at], &read, &typed[at + 1..]].concat())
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
