//! `resume`: handing the terminal to Hermes.

use std::ffi::OsString;

use clap::Args;
use petasos::hermes::Resume;
use petasos::model::Conversation;
use petasos::query::Naming;
use petasos::service::{actions, questions};
use petasos::{Error, ErrorKind, Result};

use crate::cli::turn::{OverlayArgs, TurnArgs};
use crate::cli::{Context, Exit, report, turn};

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
    outcome.map_err(|error| match error.hint() {
        Some(_) if continues && error.kind() == ErrorKind::NotFound => {
            Error::usage("there is nothing to continue").because(&error).with_hint(error.advice().clone())
        }
        _ => error,
    })
}

impl ResumeArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let row = match &self.session {
            Some(name) => context.locate(name, Naming::Resume)?.1.conversation,
            None => latest(context)?,
        };
        let (source, overrides) = (context.sources()?.holding(&row)?, self.overlay.overrides(context)?);
        let (restore_cwd, arguments) = (!self.no_restore_cwd, self.hermes_args);
        let resume = context
            .ask_in(&source, questions::PlanResume { id: row.id, restore_cwd, overrides, arguments })?;
        if context.options.dry_run {
            resume.warnings().iter().for_each(report::warn);
            return print_plan(context, &resume);
        }
        let chat = context.act_in(&source, actions::BeginResume { resume })?;
        chat.warnings.iter().for_each(report::warn);
        context.give_warnings();
        turn::hand_over(context, &source, chat)
    }
}

fn latest(context: &Context) -> Result<Conversation> {
    let latest = context.ask_all(questions::Latest { here: context.environment.workspace().into() })?.found;
    let none =
        Error::not_found("there is no conversation to resume").because("none was started in a terminal");
    latest.ok_or(none.with_hint("name one from `petasos list`, or start one with `hermes`"))
}

fn print_plan(context: &Context, resume: &Resume) -> Result<Exit> {
    let launch = &resume.launch;
    let argv: Vec<_> = launch.argv().iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let home = launch.home.to_string_lossy();
    let row = &resume.conversation;
    row.host.iter().for_each(|host| report::note(format!("This would run on {host}.")));
    let here = if row.host.is_some() { ".".as_ref() } else { context.environment.cwd() };
    let cwd = launch.folder.restored().unwrap_or(here).to_string_lossy();
    let json = serde_json::json!({ "id": row.id, "host": row.host, "profile": row.profile, "home": home, "cwd": cwd, "argv": argv });
    let (cwd, home) = (shell_words::quote(&cwd), shell_words::quote(&home));
    context.print(&json, format!("cd {cwd} && HERMES_HOME={home} {}", shell_words::join(argv)))
}
