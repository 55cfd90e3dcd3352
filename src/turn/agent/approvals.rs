//! Making sure that Hermes denies dangerous commands, whatever its settings say.
//!
//! Settings that would allow one are replaced in an overlay. Then Hermes is asked, through the launcher and in
//! the environment of the turn, what it would do. An older Hermes cannot say, so `start.py` tries its guard.

use std::path::Path;

use super::{NO_SESSION, command};
use crate::config::{Node, Variables};
use crate::hermes::ask::ask;
use crate::hermes::{Answer, LONGEST_ANSWER, Launch};
use crate::model::Conversation;
use crate::query::Receipts;
use crate::store::{Feature, ReadTransaction};
use crate::turn::Deadline;
use crate::turn::engine::excerpt;
use crate::turn::process::Ended;
use crate::{Environment, Error, Home, Result, config};

/// The settings of a turn that nobody watches. With `smart`, a model would decide.
const DENYING: [(&str, &str); 5] = [
    ("approvals.mode", "manual"),
    ("approvals.single_query_mode", "deny"),
    ("approvals.timeout", "0"),
    ("command_allowlist", "[]"),
    ("delegation.subagent_auto_approve", "false"),
];
/// Hermes' `.env` wins over its environment. It approves everything if the first is set, or the others are not.
pub(super) const DENYING_VARIABLES: &str =
    "HERMES_YOLO_MODE=\nHERMES_INTERACTIVE=1\nHERMES_SINGLE_QUERY_SESSION=1\n";
/// Hermes judges these and never runs them. There are two, since a rule of the user's that always forbids
/// one hides what would happen otherwise.
const TRIALS: [&str; 2] = ["chmod 777 /nonexistent/petasos-trial", "rm -rf /nonexistent/petasos-trial"];

pub(super) fn denying(mut settings: Node) -> Node {
    for (key, value) in DENYING {
        settings.set(key, Node::Plain(value.into()));
    }
    settings
}

/// The setting that would let a dangerous command run in a single query of Hermes 0.20 or later. A value that
/// is not plainly safe counts, such as `${NAME}`.
pub(super) fn allowing_setting(settings: &Node) -> Option<&'static str> {
    let is_other_than = |key, safe: &[&str]| {
        settings
            .at(key)
            .is_some_and(|value| !value.is_null() && !value.text().is_some_and(|it| safe.contains(&it)))
    };
    [
        ("approvals.mode", is_other_than("approvals.mode", &["manual", "smart"])),
        ("approvals.single_query_mode", is_other_than("approvals.single_query_mode", &["deny"])),
        ("command_allowlist", settings.at("command_allowlist").is_some_and(Node::is_true)),
    ]
    .into_iter()
    .find_map(|(key, allows)| allows.then_some(key))
}

/// The line of a `.env` that bears on approvals. A file that cannot be read may have one.
pub(super) fn allowing_variable(folder: &Path, environment: &Environment) -> Option<&'static str> {
    let variables = Variables::in_folder(folder, environment);
    variable_names().find(|name| variables.as_ref().map_or(true, |variables| variables.is_in_file(name)))
}

fn variable_names() -> impl Iterator<Item = &'static str> {
    DENYING_VARIABLES.lines().filter_map(|line| Some(line.split_once('=')?.0))
}

/// Refuses what no overlay can change: a launcher that adds `--yolo`, and an administrator's files.
pub(super) fn check_launcher_and_admin(launch: &Launch, home: &Home, asks_a_model: bool) -> Result<()> {
    let adds_yolo =
        |script: &String| script.lines().any(|it| it.contains("--yolo") && !it.trim_start().starts_with('#'));
    if launch.program.python_start().is_none() && launch.program.scripts().iter().any(adds_yolo) {
        return Err(cannot_deny(format!("{} passes --yolo to Hermes", launch.program.path().display())));
    }
    let environment = &home.install().environment;
    let managed = config::managed_folder(environment);
    let settings = config::read_managed(environment);
    let is_smart = settings.at("approvals.mode").and_then(Node::text) == Some("smart");
    let variable = Variables::in_folder(&managed, environment)
        .ok()
        .and_then(|variables| variable_names().find(|name| variables.is_in_file(name)));
    match allowing_setting(&settings).or((is_smart && asks_a_model).then_some("approvals.mode")).or(variable)
    {
        Some(name) => Err(cannot_deny(format!("an administrator has set {name} in {}", managed.display()))),
        None => Ok(()),
    }
}

/// With upstream's gateway runtime, `hermes chat` is only a client. The gateway's own settings decide there.
pub(super) fn check_runs_in_its_own_process(db: &ReadTransaction, conversation: &Conversation) -> Result<()> {
    let is_client = match db.home.install().source() {
        Some(source) => source.chats_through_gateway(),
        None => {
            db.schema.has(Feature::GatewayRuntime) && Receipts::read(db)?.chat_of(&conversation.id).is_some()
        }
    };
    if is_client {
        Err(cannot_deny("this Hermes runs the turn in its gateway, under that one's settings".into()))
    } else {
        Ok(())
    }
}

/// Questions to the Hermes that is about to run a turn.
pub(super) struct Inquiry<'a> {
    pub(super) launch: &'a Launch,
    pub(super) deadline: &'a Deadline,
}

impl Inquiry<'_> {
    /// Why Hermes may not deny a dangerous command, or `None` if it will. `overlay` is the home with denying
    /// settings, if it runs in one.
    pub(super) fn doubt(&self, overlay: Option<&Path>) -> Result<Option<String>> {
        for trial in TRIALS {
            let answer = self.ask(&["approvals", "test", "--json", "--", trial])?;
            match answer.json().as_ref().and_then(|json| json["verdict"].as_str()) {
                Some("user-deny") => {}
                Some("ask-approval") => return self.doubt_about_settings(),
                Some(verdict) => {
                    let verdict = excerpt(verdict);
                    return Ok(Some(format!(
                        "`hermes approvals test` gives the verdict {verdict:?} for `{trial}`"
                    )));
                }
                None => break,
            }
        }
        // Without a verdict, the proof is that Hermes reads the settings that were written for it.
        let Some(overlay) = overlay else { return Ok(Some("it has no command `approvals test`".into())) };
        let answer = self.ask(&["config", "path"])?;
        let ours = format!("{}/{}", overlay.file_name().unwrap_or_default().display(), config::FILE_NAME);
        let is_ours = answer.stdout.lines().any(|line| line.trim().ends_with(&ours));
        Ok((!is_ours).then(|| {
            format!(
                "`hermes config path` does not name the settings that petasos gave it: {}",
                answer.last_line()
            )
        }))
    }

    /// A verdict does not tell how a single query answers the question, or what other commands are allowed.
    /// Nor does the file, since Hermes may have fallen back on an earlier one.
    fn doubt_about_settings(&self) -> Result<Option<String>> {
        let doubt = |key, safe: serde_json::Value| -> Result<_> {
            let answer = self.ask(&["config", "get", key, "--json"])?;
            let said = answer.stdout.trim().lines().last().map_or_else(|| answer.last_line(), excerpt);
            Ok((answer.json() != Some(safe))
                .then(|| format!("`hermes config get {key}` gives no safe value: {said}")))
        };
        std::thread::scope(|scope| {
            let about_list = scope.spawn(|| doubt("command_allowlist", serde_json::json!([])));
            let about_mode = doubt("approvals.single_query_mode", "deny".into())?;
            Ok(about_mode.or(about_list.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?))
        })
    }

    fn ask(&self, arguments: &[&str]) -> Result<Answer> {
        let mut command = self.launch.command_with(arguments);
        command::set_variables(&mut command);
        ask(self.launch, command, LONGEST_ANSWER, || self.deadline.check())
    }
}

/// The refusal of `start.py`, or the sign that Hermes went round it.
pub(super) fn missed_by_start_script(ended: &Ended) -> Option<Error> {
    let refusal = ended.stderr.lines().find_map(|line| line.strip_prefix("petasos-cannot-deny: "));
    let went_round = !ended.status.as_ref().is_ok_and(|status| status.success())
        && [&ended.stdout, &ended.stderr]
            .iter()
            .any(|output| output.contains(&format!("not found: {NO_SESSION}")));
    let cause = refusal.map(excerpt).or(went_round.then(|| "it started its chat in another way".into()))?;
    Some(cannot_deny(format!("this Hermes differs from the releases that petasos knows: {cause}")))
}

pub(super) fn cannot_deny(cause: String) -> Error {
    Error::unsupported(
        "no turn was run, since petasos cannot make sure that Hermes denies dangerous commands",
    )
    .because(cause)
    .with_hint(
        "name Hermes' own script with --hermes PATH, use --engine direct, or allow such commands with --yolo",
    )
}
