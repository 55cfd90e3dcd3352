//! The command line: arguments in, requests to the service, and text or JSON out.

mod about;
mod activity;
mod args;
mod browse;
mod cleanup;
mod completion;
mod context;
mod doctor;
mod edit;
mod examples;
mod filters;
mod find;
mod help;
mod keep;
mod man;
mod naming;
mod network;
mod only_in_hermes;
mod output;
mod place;
mod progress;
mod remote;
mod report;
mod rows;
mod settings;
mod table;
mod turn;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};
use petasos::{Cancel, Environment, Error, Home, Result};

use args::{Cli, Command, Top};
use context::Context;
use report::Exit;

pub fn run(arguments: Vec<OsString>, environment: Environment, cancel: Cancel) -> ExitCode {
    let exit = match Cli::try_parse_from(find::with_negations_as_words(&arguments)) {
        Ok(cli) => {
            let json = cli.global.json;
            report::finish(execute(cli, environment, cancel), json)
        }
        Err(error) => {
            let mut ours = arguments.iter().take_while(|argument| *argument != "--");
            let json = ours.any(|argument| argument == "--json");
            match only_in_hermes::explain(&error, &arguments).or_else(|| misspelt_command(&error)) {
                Some(error) => report::finish(Err(error), json),
                None => report::bad_arguments(&error, json),
            }
        }
    };
    ExitCode::from(exit.0)
}

/// clap takes an unknown first word for one of Hermes' arguments, and so suggests nothing.
fn misspelt_command(error: &clap::Error) -> Option<Error> {
    let typed = error
        .get(ContextKind::InvalidArg)
        .filter(|_| error.kind() == ErrorKind::UnknownArgument)?
        .to_string();
    let meant = help::command_like(&typed).filter(|_| !typed.starts_with('-'))?;
    Some(
        Error::usage(format!("there is no command {typed:?}"))
            .with_hint(format!("did you mean `petasos {meant}`?")),
    )
}

fn execute(cli: Cli, environment: Environment, cancel: Cancel) -> Result<Exit> {
    cli.turn.check(cli.command.is_some())?;
    let command = match cli.command {
        Some(Top::About(command)) => return command.run(&cli.global, &environment, cancel),
        Some(Top::Direct(command)) => Some(command),
        Some(Top::Sessions { command }) => command,
        None => None,
    };
    let mut context = Context::new(cli.global, environment, cancel)?;
    place::Place::remember(&context.options);
    if context.options.home.is_some() && context.choice.has_local {
        warn_of_wrong_home(&context.home);
    }
    let connects_by_itself = match &command {
        None => !cli.turn.is_oneshot() && !cli.turn.names_conversation() && browse::is_interactive(&context),
        Some(Command::Browse(command)) => command.opens_browser(&context),
        Some(command) => matches!(command, Command::Hosts),
    };
    if !connects_by_itself {
        context.connect()?;
    }
    let outcome = match command {
        None if cli.turn.is_oneshot() => turn::oneshot::run(cli.turn, &context),
        None if cli.turn.names_conversation() => edit::resume::by_flag(&context, cli.turn),
        command => dispatch(&context, command),
    };
    outcome.as_ref().err().cloned().or_else(report::failure).inspect(|error| context.leave_to_error(error));
    context.give_warnings();
    match (outcome, context.unreached.pop()) {
        (Ok(Exit::DONE), Some(error)) => Ok(report::fail(
            &Error::new(error.kind(), "the result is partial").because(error.message()),
            Exit::FAILED,
        )),
        (outcome, _) => outcome,
    }
}

fn warn_of_wrong_home(home: &Home) {
    let path = home.path().display();
    if !home.path().exists() {
        report::note(format!("warning: the home {path} does not exist"));
    } else if let Some(meant) = home.likely_meant() {
        report::note(format!("warning: {path} has no state.db; did you mean --home {}?", meant.display()));
    }
}

fn dispatch(context: &Context, command: Option<Command>) -> Result<Exit> {
    match command {
        None => browse::default(context, Default::default()),
        Some(Command::Browse(command)) => command.run(context),
        Some(Command::Find(command)) => command.run(context),
        Some(Command::Activity(command)) => command.run(context),
        Some(Command::Edit(command)) => command.run(context),
        Some(Command::Network(command)) => command.run(context),
        Some(Command::Turn(command)) => command.run(context),
        Some(Command::Keep(command)) => command.run(context),
        Some(Command::Cleanup(command)) => command.run(context),
        Some(Command::Doctor(command)) => command.run(context),
        Some(Command::Hosts) => remote::hosts(context),
    }
}
