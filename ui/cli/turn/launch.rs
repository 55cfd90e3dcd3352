//! Giving the terminal to Hermes, with settings that last for one run.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitStatus;

use petasos::Home;
use petasos::Result;
use petasos::hermes::{self, Launch};
use petasos::turn::{Overlay, Overrides};
use serde_json::json;

use super::check_one_profile;
use crate::cli::context::Context;
use crate::cli::output;
use crate::cli::report::{self, Exit};
use crate::{handover, signals};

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

    /// Runs `launch` on the terminal, in an overlay of `home` if any setting was given.
    /// An error means that Hermes never started.
    pub fn hand_over(&self, context: &Context, home: &Home, launch: &Launch) -> Result<ExitStatus> {
        if self.is_empty() {
            return handover::run_hermes(&mut launch.command(), home).map_err(|error| launch.failure(&error));
        }
        run_in_overlay(context, home, &self.overrides(context)?, launch)
    }
}

fn run_in_overlay(
    context: &Context,
    home: &Home,
    overrides: &Overrides,
    launch: &Launch,
) -> Result<ExitStatus> {
    Overlay::check_arguments(&launch.arguments)?;
    signals::with_time_to_clean_up(|| {
        let overlay = Overlay::create(home, overrides, &context.environment, context.patience())?;
        context.patience().cancel.check()?;
        let status = handover::run_hermes(&mut overlay.command(launch)?, home);
        overlay.close().iter().for_each(report::warn);
        status.map_err(|error| launch.failure(&error))
    })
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
        check_one_profile(context)?;
        let overrides = self.overlay.overrides(context)?;
        let aimed = Launch::new(context.hermes()?, context.home())?;
        let mut launch = aimed.clone();
        (launch.profile, launch.arguments) = (None, self.hermes_args);
        if context.options.dry_run {
            return show_plan(context, &overrides, &launch).map(|()| Exit::DONE);
        }
        context.act(|writer| hermes::prepare(&aimed, &overrides, writer))?;
        run_in_overlay(context, context.home(), &overrides, &launch)
            .map(|status| Exit(handover::exit_code(status)))
    }
}

fn show_plan(context: &Context, overrides: &Overrides, launch: &Launch) -> Result<()> {
    Overlay::check_arguments(&launch.arguments)?;
    let plan = Overlay::plan(context.home(), overrides)?;
    let texts =
        |names: &[OsString]| names.iter().map(|name| name.to_string_lossy().into_owned()).collect::<Vec<_>>();
    let (argv, links) = (texts(&launch.argv()), texts(&plan.links));
    let (home, parent) = (context.home().path().to_string_lossy(), plan.parent.to_string_lossy());
    if context.options.json {
        return output::json(&json!({
            "profile": context.home().profile(),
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
