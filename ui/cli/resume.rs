//! `resume`: handing the terminal to Hermes.

use std::ffi::OsString;

use clap::Args;
use petasos::hermes::Resume;
use petasos::model::Conversation;
use petasos::query::{self, Naming};
use petasos::store::Reader;
use petasos::{Error, ErrorKind, Result};

use super::context::Context;
use super::output;
use super::report::{self, Exit};
use super::turn::{OverlayArgs, TurnArgs};
use crate::handover;

#[derive(Args)]
pub struct ResumeArgs {
    /// An id, a title, or the start of an id [default: the latest terminal conversation, of this workspace if it has one]
    pub session: Option<String>,
    /// Stay in the current directory
    #[arg(long)]
    pub no_restore_cwd: bool,
    #[command(flatten)]
    pub overlay: OverlayArgs,
    /// Further arguments for Hermes
    #[arg(last = true, value_name = "HERMES_ARGS")]
    pub hermes_args: Vec<OsString>,
}

/// `--resume` and `--continue` without `--oneshot`.
pub fn by_flag(context: &Context, flags: TurnArgs) -> Result<Exit> {
    let continues = flags.continue_.is_some();
    let TurnArgs { resume, continue_, no_restore_cwd, overlay, hermes_args, .. } = flags;
    let outcome =
        ResumeArgs { session: resume.or(continue_.flatten()), no_restore_cwd, overlay, hermes_args }
            .run(context);
    outcome.map_err(|error| match error.hint().map(str::to_owned) {
        Some(hint) if continues && error.kind() == ErrorKind::NotFound => {
            Error::usage("there is nothing to continue").because(error).with_hint(hint)
        }
        _ => error,
    })
}

impl ResumeArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (reader, conversation) = match &self.session {
            Some(name) => {
                context.locate(name, Naming::Resume).map(|(reader, named)| (reader, named.conversation))?
            }
            None => latest(context)?,
        };
        // A mistake in the settings must show before the session is reopened.
        let overrides = self.overlay.overrides(context)?;
        let program = context.hermes()?;
        let mut resume =
            Resume::plan(&reader, program, &conversation.id, !self.no_restore_cwd, context.clock.now())?
                .with_overrides(reader.home(), overrides);
        resume.launch.arguments.extend(self.hermes_args);
        if context.options.dry_run {
            resume.warnings().iter().for_each(report::warn);
            return print_plan(context, &resume);
        }
        let reopened = context.act_in(&reader, |writer| resume.begin(writer))?;
        resume.warnings().iter().for_each(report::warn);
        context.give_warnings();
        let exit = self
            .overlay
            .hand_over(context, reader.home(), &resume.launch)
            .map(|status| Exit(handover::exit_code(status)));
        if exit != Ok(Exit::DONE)
            && let Err(error) = context.act_in(&reader, |writer| resume.abandon(writer, &reopened))
        {
            report::warn(&error.context("the session stays open"));
        }
        exit
    }
}

fn latest(context: &Context) -> Result<(Reader, Conversation)> {
    let here = context.environment.workspace();
    let answers = context.in_each_profile(|reader| {
        Ok(reader.visit(|visit| query::latest_in_terminal(visit, here))?.map(|row| (reader.clone(), row)))
    })?;
    let activity = |(_, row): &(Reader, Conversation)| row.last_active.unwrap_or(0.0);
    answers
        .found
        .into_iter()
        .flatten()
        .max_by(|one, other| activity(one).total_cmp(&activity(other)))
        .ok_or_else(|| {
            Error::new(ErrorKind::NotFound, "there is no conversation to resume")
                .because("none was held in a terminal")
                .with_hint("name one from `petasos list`, or start one with `hermes`")
        })
}

fn print_plan(context: &Context, resume: &Resume) -> Result<Exit> {
    let launch = &resume.launch;
    let argv: Vec<_> = launch.argv().iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let home = launch.home.to_string_lossy();
    let cwd = launch.folder.restored().unwrap_or(context.environment.cwd()).to_string_lossy();
    if context.options.json {
        let row = &resume.conversation;
        output::json(
            &serde_json::json!({ "id": row.id, "profile": row.profile, "home": home, "cwd": cwd, "argv": argv }),
        )?;
    } else {
        let (cwd, home) = (shell_words::quote(&cwd), shell_words::quote(&home));
        output::line(format!("cd {cwd} && HERMES_HOME={home} {}", shell_words::join(argv)))?;
    }
    Ok(Exit::DONE)
}
