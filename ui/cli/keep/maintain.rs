//! `maintain`, and its schedule.

use petasos::maintain::{Rules, Schedule, Scheduler};
use petasos::service::{Capability, Sources, actions, questions};
use petasos::{Error, Result};
use serde_json::json;

use crate::cli::context::Answers;
use crate::cli::{Context, Exit, output, report};
use crate::settings::Settings;
use crate::{text, wording};

#[derive(clap::Args)]
pub struct MaintainArgs {
    /// Install or remove a timer that runs this every day
    #[arg(long, value_enum, value_name = "WHEN")]
    schedule: Option<When>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum When {
    Daily,
    Off,
}

impl MaintainArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let options = &context.options;
        if !context.choice.hosts.is_empty() {
            return Err(Error::usage("maintain works on this machine alone")
                .because("each machine has its rules in its own settings")
                .with_hint("run it there"));
        }
        if self.schedule.is_some() && (options.demo || options.profile.is_some()) {
            return Err(Error::usage("a schedule is for all profiles of a real home")
                .with_hint("leave out -p and --demo"));
        }
        match self.schedule {
            None => apply(context),
            Some(When::Daily) => schedule(context),
            Some(When::Off) => unschedule(context),
        }
    }
}

/// Any mistake in the file stops the run, since it may be a rule that was misread.
fn rules(context: &Context) -> Result<Rules> {
    Settings::load(&context.environment).map(|settings| settings.rules).map_err(|mut mistakes| {
        let first = mistakes.remove(0);
        mistakes.iter().for_each(report::error);
        first
    })
}

fn apply(context: &Context) -> Result<Exit> {
    let options = &context.options;
    let rules = rules(context).inspect_err(|error| {
        if let (false, Ok(first)) = (options.dry_run, context.service.catalog().named("default")) {
            let _ = context.act_in(&first, actions::NoteFailedMaintenance { error: error.clone() });
        }
    })?;
    let is_one = options.profile.is_some() && !options.all_profiles || options.store.is_some();
    let sources =
        if is_one { Sources(vec![context.source.clone()]) } else { context.service.catalog().all()? };
    let answers = Answers::from(sources.each(Capability::Maintain, |source| {
        let action = actions::Maintain { rules: rules.clone() };
        let applied = if options.dry_run {
            context.ask_in(source, questions::PreviewMaintain { action })
        } else {
            context.act_in(source, action)
        };
        Ok((source.name.clone(), applied?))
    })?);
    let (mut rows, mut errors) = (Vec::new(), Vec::new());
    for (profile, applied) in
        answers.found.iter().flat_map(|(profile, all)| all.iter().map(move |it| (profile, it)))
    {
        applied.warnings.iter().for_each(report::warn);
        let failed = format!("“{}” failed in the profile {profile}", applied.rule);
        errors.extend(applied.error.clone().map(|error| error.context(failed)));
        if !options.json {
            let prefix = if sources.len() > 1 { format!("{profile}: ") } else { String::new() };
            output::line(text::one_line(&(prefix + &wording::applied(applied, options.dry_run))))?;
        }
        let mut row = json!(applied);
        row["profile"] = profile.clone().into();
        rows.push(row);
    }
    if options.json {
        output::json(&json!({ "dry_run": options.dry_run, "rules": rows }))?;
    }
    let last = errors.pop();
    errors.iter().for_each(report::error);
    if last.is_some() { Ok(report::exit_with(last)) } else { answers.exit() }
}

fn schedule(context: &Context) -> Result<Exit> {
    rules(context)?;
    let program =
        std::env::current_exe().map_err(|error| Error::io("cannot find this program's file", &error))?;
    let action = actions::Schedule { program };
    let plan = context.ask(questions::PreviewSchedule { action: action.clone() })?;
    if !context.options.json {
        steps(&plan).iter().try_for_each(|line| output::line(text::harmless(line)))?;
    }
    let is_agreed = !context.options.dry_run && context.confirm("Install this schedule?")?;
    let done = if is_agreed { context.act(action)? } else { plan };
    if is_agreed && done.scheduler == Scheduler::Systemd {
        report::note("The timer runs only while you are logged in, unless you run `loginctl enable-linger`.");
    }
    let mut json = json!(done);
    json["installed"] = is_agreed.into();
    let text = if is_agreed {
        "Installed. `petasos doctor` will report a failed or overdue run."
    } else {
        "Nothing was installed."
    };
    context.print(&json, text)
}

fn steps(schedule: &Schedule) -> Vec<String> {
    let indented = |text: &str| {
        text.lines().map(|line| format!("\n    {line}").trim_end_matches(' ').to_owned()).collect::<String>()
    };
    let files =
        schedule.files.iter().map(|(path, text)| format!("Write {}:{}", path.display(), indented(text)));
    let line = schedule.crontab_line.iter().map(|line| format!("Add to your crontab:{}", indented(line)));
    files
        .chain(line)
        .chain(schedule.commands.iter().map(|words| format!("Run: {}", shell_words::join(words))))
        .collect()
}

fn unschedule(context: &Context) -> Result<Exit> {
    if context.options.dry_run {
        return context.print(
            &json!({ "dry_run": true, "removed": [] }),
            "This would remove the schedule, if there is one.",
        );
    }
    let removed = context.act(actions::Unschedule {})?;
    let text = if removed.is_empty() {
        "There was no schedule.".into()
    } else {
        format!("Removed {}.", removed.join(", "))
    };
    context.print(&json!({ "dry_run": false, "removed": removed }), text::one_line(&text))
}
