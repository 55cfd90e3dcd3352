//! Where and how Hermes is started for a turn: in the real home, or in an overlay if the turn needs other settings.

use std::process::Command;

use super::approvals::Inquiry;
use super::{Agent, Route, approvals, command};
use crate::hermes::{Folder, Launch};
use crate::turn::{Account, Claim, Deadline, Overlay};
use crate::{Error, Result};

/// A start of Hermes that denies dangerous commands, unless the user has allowed them.
pub(super) struct Setup {
    pub(super) launch: Launch,
    pub(super) route: Route,
    overlay: Option<Overlay>,
    /// The settings of an overlay that the user did not ask for, who then expects changes to them to last.
    unasked_settings: Option<Vec<(&'static str, Vec<u8>)>>,
}

/// How much an overlay must change so that Hermes denies.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Nothing,
    Settings,
    SettingsAndVariables,
}

impl Setup {
    pub(super) fn new(
        agent: &Agent,
        claim: &Claim,
        deadline: &Deadline,
        account: &mut Account,
    ) -> Result<Self> {
        let route = Route::of(&agent.launch, || deadline.check())?;
        command::check_prompt_fits(&route, &agent.launch, &agent.request.prompt)?;
        if let Some(warning) = Folder::of(&claim.conversation, agent.options.restore_cwd).warning() {
            account.warn(warning);
        }
        if command::is_yolo(agent.options) {
            return Self::with(agent, claim, route, Change::Nothing);
        }
        claim.writer.reader().read(|db| approvals::check_runs_in_its_own_process(db, &claim.conversation))?;
        let allows =
            agent.config.as_ref().is_ok_and(|settings| approvals::allowing_setting(settings).is_some());
        let mut change = match route {
            _ if approvals::allowing_variable(agent.home.path(), agent.environment).is_some() => {
                Change::SettingsAndVariables
            }
            Route::Argument => Change::SettingsAndVariables,
            Route::QueryFile if allows => Change::Settings,
            Route::QueryFile | Route::StartScript(_) => Change::Nothing,
        };
        if matches!(route, Route::StartScript(_)) {
            return Self::with(agent, claim, route, change);
        }
        approvals::check_launcher_and_admin(&agent.launch, agent.home, matches!(route, Route::Argument))?;
        account.step("checking that Hermes denies dangerous commands");

        loop {
            let setup = Self::with(agent, claim, route.clone(), change)?;
            let overlay =
                setup.overlay.as_ref().map(Overlay::path).filter(|_| change == Change::SettingsAndVariables);
            match (Inquiry { launch: &setup.launch, deadline }).doubt(overlay)? {
                None => return Ok(setup),
                Some(doubt) if change == Change::SettingsAndVariables => {
                    return Err(approvals::cannot_deny(doubt));
                }
                // A wrapper may set a variable, which a `.env` of ours overrides.
                Some(_) => change = Change::SettingsAndVariables,
            }
        }
    }

    fn with(agent: &Agent, claim: &Claim, route: Route, change: Change) -> Result<Self> {
        let (home, store_home) = (agent.home, claim.writer.home());
        let mut launch = agent.launch.clone();
        launch.folder = Folder::of(&claim.conversation, agent.options.restore_cwd);
        if change == Change::Nothing && agent.request.overrides.is_empty() && store_home == home {
            return Ok(Self { launch, route, overlay: None, unasked_settings: None });
        }
        let settings = match (agent.config.clone(), change) {
            (settings, Change::Nothing) => settings?,
            (Ok(settings), _) => approvals::denying(settings),
            (Err(unreadable), _) => {
                return Err(approvals::cannot_deny(unreadable.to_string()).with_hint("correct that file"));
            }
        };
        let overlay = Overlay::build(home, store_home, &settings.to_string(), agent.environment)?;
        if change == Change::SettingsAndVariables {
            overlay.override_variables(approvals::DENYING_VARIABLES)?;
        }
        let unasked_settings =
            (change != Change::Nothing && agent.request.overrides.is_empty()).then(|| overlay.own_settings());
        Ok(Self { launch: overlay.redirect(launch)?, route, overlay: Some(overlay), unasked_settings })
    }

    pub(super) fn pass_to(&self, command: &mut Command) -> Result<()> {
        self.overlay.iter().try_for_each(|overlay| overlay.pass_to(command))
    }

    /// Returns what the user should know.
    pub(super) fn close(self) -> Vec<Error> {
        let Some(overlay) = self.overlay else { return Vec::new() };
        let changed = self.unasked_settings.map(|before| overlay.keep_changed_settings(&before));
        [changed.unwrap_or_default(), overlay.close()].concat()
    }
}
