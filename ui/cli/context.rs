//! What every command is given: the home, the clock and the global options.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};

use petasos::action::cleanup;
use petasos::demo::Demo;
use petasos::hermes::Program;
use petasos::query::{self, Across, Named, Naming};
use petasos::store::{Reader, Writer};
use petasos::{Cancel, Clock, Environment, Error, ErrorKind, Home, Patience, Result};

use super::args::Global;
use super::progress;
use super::report::{self, Exit};
use crate::{signals, text};

pub struct Context {
    pub options: Global,
    pub environment: Environment,
    pub clock: Clock,
    pub reader: Reader,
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
        match &self.failure {
            // Exit 75 would say that nothing was done.
            Some(error) => Ok(report::fail(&error.clone().context("the result is partial"), Exit::FAILED)),
            None => Ok(Exit::DONE),
        }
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
        let reader = Reader::new(home, Patience::new(options.wait.unwrap_or(Patience::DEFAULT_WAIT), cancel));
        Ok(Self { options, environment, clock, reader, warned: RefCell::default(), _demo: demo })
    }

    pub fn home(&self) -> &Home {
        self.reader.home()
    }

    pub fn patience(&self) -> &Patience {
        self.reader.patience()
    }

    /// A reader for each profile that the command is about: one, or all with `-A`.
    pub fn readers(&self) -> Result<Vec<Reader>> {
        if self.options.all_profiles { self.all_readers() } else { Ok(vec![self.reader.clone()]) }
    }

    pub fn all_readers(&self) -> Result<Vec<Reader>> {
        Ok(self
            .home()
            .profiles()?
            .into_iter()
            .map(|home| Reader::new(home, self.patience().clone()))
            .collect())
    }

    /// For commands that have no meaning across profiles.
    pub fn require_one_profile(&self) -> Result<()> {
        if self.options.all_profiles {
            return Err(Error::usage("this command works on one profile at a time")
                .with_hint("use -p NAME in place of -A"));
        }
        Ok(())
    }

    /// Asks each profile. With `-A` a broken one is a warning, and does not hide the others.
    pub fn in_each_profile<T>(&self, ask: impl FnMut(&Reader) -> Result<T>) -> Result<Answers<Vec<T>>> {
        query::across(&self.readers()?, ask).map(Answers::from)
    }

    /// The conversation that `name` stands for, and the store that holds it.
    pub fn locate(&self, name: &str, naming: Naming) -> Result<(Reader, Named)> {
        query::resolve_across(&self.readers()?, name, naming)
    }

    pub fn hermes(&self) -> Result<Program> {
        Program::find(self.options.hermes.as_deref(), &self.environment)
    }

    pub fn act<T>(&self, action: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        self.act_in(&self.reader, action)
    }

    /// Lends a writer to one action, which gets time to finish its step if a signal comes.
    pub fn act_in<T>(&self, store: &Reader, action: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        let writer = Writer::new(store.home().clone(), self.patience().clone(), self.clock.clone());
        signals::with_time_to_clean_up(|| action(&writer))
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

    /// Before a plan is made: finishes what an interrupted delete or undo left, so that its counts are true.
    pub fn settle(&self, store: &Reader, touched: &[String]) -> Result<()> {
        if self.options.dry_run {
            return Ok(());
        }
        // What cannot be settled is tried again by the action, which warns of it.
        self.act_in(store, |writer| progress::show(|step| cleanup::settle(writer, touched, step))).map(drop)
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
        self.patience().cancel.check()?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Prints the store's standing warnings, each once.
    pub fn give_warnings(&self) {
        self.readers()
            .iter()
            .flatten()
            .flat_map(Reader::warnings)
            .for_each(|warning| self.warn_once(&warning));
    }

    /// Keeps back a standing warning that would only repeat the error with which the command ends.
    pub fn leave_to_error(&self, error: &Error) {
        let repeated = self.reader.warnings().into_iter().filter_map(|warning| {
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
