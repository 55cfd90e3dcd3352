//! Whether the gateway asks before each dangerous command. Its settings cannot be changed for one turn.

use crate::config::{self, Node, Variables};
use crate::platform::processes;
use crate::{Environment, Error, Home, Result};

/// With the first it approves everything. With the others it goes by the settings for other kinds of run.
const VARIABLES: [&str; 3] = ["HERMES_YOLO_MODE", "HERMES_SINGLE_QUERY_SESSION", "HERMES_CRON_SESSION"];

pub(super) fn check_asks(home: &Home, environment: &Environment, pid: u32) -> Result<()> {
    let refusal = |cause: String, remedy: String| {
        Error::unsupported("no turn was run, since the gateway could run dangerous commands without asking")
            .because(cause)
            .with_hint(format!("{remedy}; or use --engine hermes, or allow such commands with --yolo"))
    };
    let managed = config::managed_folder(environment);
    let mut settings = config::read_strictly(home.path())
        .map_err(|error| refusal(error.to_string(), "correct that file".into()))?;
    settings.merge(config::read_managed(environment));
    let text = |key| settings.at(key).and_then(Node::text);
    let set = |key: &str, value: &str| {
        format!("run `{}`", home.exact_hermes_command(&format!("config set {key} {value}")))
    };
    match text("approvals.mode").unwrap_or("smart") {
        "manual" => {}
        "smart" => {
            let cause = "approvals.mode is smart, Hermes' default, in which a model may approve them";
            return Err(refusal(cause.into(), set("approvals.mode", "manual")));
        }
        other => return Err(refusal(format!("approvals.mode is {other}"), set("approvals.mode", "manual"))),
    }
    if let Some(mode) = text("approvals.unattended_mode").filter(|mode| *mode != "deny") {
        return Err(refusal(
            format!("approvals.unattended_mode is {mode}"),
            set("approvals.unattended_mode", "deny"),
        ));
    }
    let restart = || "remove it, and restart the gateway".to_owned();
    if let Some(key) = ["command_allowlist", "delegation.subagent_auto_approve"]
        .into_iter()
        .find(|key| settings.at(key).is_some_and(Node::is_true))
    {
        return Err(refusal(format!("{key} is set"), restart()));
    }
    let (arguments, mut variables) = processes::start_of(pid).ok_or_else(|| {
        refusal(
            format!("petasos cannot see how its process {pid} was started"),
            "run both as one user, outside a container".into(),
        )
    })?;
    for folder in [home.path(), &managed] {
        variables.extend(
            Variables::in_folder(folder, environment)?
                .in_file()
                .map(|(name, value)| format!("{name}={value}")),
        );
    }
    let is_on = |value: &str| !matches!(&*value.to_lowercase(), "" | "0" | "false" | "no" | "off");
    let variable = variables
        .iter()
        .filter_map(|it| it.split_once('='))
        .find(|(name, value)| VARIABLES.contains(name) && is_on(value));
    match variable
        .map(|(name, _)| name)
        .or(arguments.iter().map(String::as_str).find(|it| it.starts_with("--yo")))
    {
        Some(name) => {
            Err(refusal(format!("the gateway has {name} in its environment or arguments"), restart()))
        }
        None => Ok(()),
    }
}
