//! Giving the terminal to Hermes, with settings that last for one run.

use std::ffi::OsString;
use std::path::PathBuf;

use petasos::Result;
use petasos::service::{Call, Chat, Source, actions, questions};
use petasos::turn::Overrides;
use serde_json::json;

use crate::cli::{Context, Exit, output, report};
use crate::platform::signals;

#[derive(clap::Args, Clone, Default)]
pub struct OverlayArgs {
    /// Change one of Hermes' settings for this run, as in agent.max_turns=20; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Merge this YAML file into Hermes' settings for this run, before any --set; repeatable
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
}

impl OverlayArgs {
    pub fn is_empty(&self) -> bool {
        self.set.is_empty() && self.config.is_empty()
    }

    /// Reads and checks the settings.
    pub fn overrides(&self, context: &Context) -> Result<Overrides> {
        let mut overrides = Overrides::default();
        self.config.iter().try_for_each(|path| overrides.add_file(&context.environment.absolute(path)))?;
        self.set.iter().try_for_each(|setting| overrides.add_setting(setting))?;
        Ok(overrides)
    }
}

/// Gives the terminal to Hermes. An error means that it never started.
pub fn hand_over(context: &Context, source: &Source, chat: Chat) -> Result<Exit> {
    let run = |call: &mut Call| context.service.act(source, actions::RunChat { chat: chat.clone() }, call);
    let (code, warnings) = signals::with_time_to_clean_up(|| context.call_without_meter(run))?;
    warnings.iter().for_each(report::warn);
    if code != Ok(0)
        && let Err(error) = context.act_in(source, actions::AbandonChat { chat })
    {
        report::warn(&error.context("the session stays open"));
    }
    code.map(Exit)
}

#[derive(clap::Args)]
pub struct LaunchArgs {
    #[command(flatten)]
    overlay: OverlayArgs,
    /// Arguments for Hermes
    #[arg(last = true, value_name = "HERMES_ARGS")]
    hermes_args: Vec<OsString>,
}

impl LaunchArgs {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        context.require_one_profile()?;
        let action =
            actions::BeginLaunch { overrides: self.overlay.overrides(context)?, arguments: self.hermes_args };
        if context.options.dry_run {
            return show_plan(context, action).map(|()| Exit::DONE);
        }
        hand_over(context, &context.source, context.act(action)?)
    }
}

fn show_plan(context: &Context, action: actions::BeginLaunch) -> Result<()> {
    let (launch, plan) = context.ask(questions::PlanLaunch { action })?;
    let texts =
        |names: &[OsString]| names.iter().map(|name| name.to_string_lossy().into_owned()).collect::<Vec<_>>();
    let (argv, links) = (texts(&launch.argv()), texts(&plan.links));
    let (home, parent) = (context.source.home.to_string_lossy(), plan.parent.to_string_lossy());
    if context.options.json {
        return output::json(&json!({
            "profile": context.source.name,
            "home": home,
            "overlay_in": parent,
            "argv": argv,
            "settings": plan.settings,
            "creates": plan.creates,
            "links": links,
        }));
    }
    let lines = [
        ("would run", shell_words::join(argv)),
        ("home", home.into_owned()),
        ("overlay in", parent.into_owned()),
        ("changes", plan.settings.join(", ")),
        ("creates", plan.creates.join(", ")),
        ("links", links.join(", ")),
    ];
    let mut lines = lines.iter().filter(|(_, value)| !value.is_empty());
    lines.try_for_each(|(label, value)| output::line(format!("{label:<11} {value}")))
}
