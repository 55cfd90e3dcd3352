//! A real Hermes and a stand-in for its model, for the conformance suite.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::tools::in_tests;
use super::{Outcome, Sandbox, label, minor};

/// Keeps Hermes from deleting the fixtures' old story, asking about telemetry and retrying for minutes.
const QUIET_SETTINGS: &str = "sessions: {auto_prune: false}
security: {tirith_enabled: false, allow_lazy_installs: false}
telemetry: {shared_metrics: {enabled: false, send: false, offer_version: 2}}
agent: {auto_recovery_cycles: 0}
";

/// An installed Hermes, for the conformance suite.
pub struct RealHermes {
    pub bin: PathBuf,
    pub version: String,
}

impl RealHermes {
    /// Puts it on the sandbox's `PATH` as `hermes`.
    pub fn install(sandbox: &mut Sandbox) -> Self {
        let hermes = Self::find();
        std::os::unix::fs::symlink(hermes.bin.join("hermes"), sandbox.path("bin/hermes")).unwrap();
        sandbox.set("HERMES_DISABLE_LAZY_INSTALLS", "1").configure(QUIET_SETTINGS);
        hermes
    }

    /// A sandbox that has this Hermes, and the fixture store that the same release wrote.
    pub fn with_its_store() -> (Self, Sandbox) {
        let mut sandbox = Sandbox::release(&Self::find().version);
        (Self::install(&mut sandbox), sandbox)
    }

    fn find() -> Self {
        let variable = |name| {
            std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run tests/tools/conformance"))
        };
        let interfaces = std::fs::read_to_string("/proc/self/net/dev").unwrap();
        let routes = std::fs::read_to_string("/proc/self/net/route").unwrap();
        assert!(
            routes.lines().count() <= 1,
            "Hermes contacts outside hosts, so it runs only offline:\n{interfaces}"
        );
        Self {
            bin: Path::new(&variable("PETASOS_TEST_HERMES")).join("bin"),
            version: variable("PETASOS_TEST_HERMES_VERSION"),
        }
    }

    /// Such as 22.
    pub fn minor(&self) -> u32 {
        minor(&self.version)
    }

    /// The id of one of the story's sessions in this release's store.
    pub fn id(&self, name: &str) -> String {
        label(&self.version, name)
    }

    pub fn run(&self, sandbox: &Sandbox, arguments: &[&str]) -> Outcome {
        Self::finished(sandbox.program(self.bin.join("hermes")).args(arguments).output().unwrap().into())
    }

    /// Under load, about one in forty chats of 0.22 crashes as its Python shuts down, after the turn's last line.
    pub fn finished(outcome: Outcome) -> Outcome {
        let has_crashed =
            matches!(outcome.code, None | Some(134 | 135 | 139)) && outcome.stderr.contains("\nsession_id: ");
        Outcome { code: if has_crashed { Some(0) } else { outcome.code }, ..outcome }
    }

    /// Hermes' own Python, which has its modules and its SQLite.
    pub fn python(&self, sandbox: &Sandbox) -> Command {
        sandbox.program(self.bin.join("python"))
    }

    /// Evaluates a Python expression in which `db` is Hermes' own `SessionDB` on the sandbox's store.
    #[track_caller]
    pub fn ask(&self, sandbox: &Sandbox, expression: &str) -> Value {
        let script = format!(
            "import json\nfrom hermes_state import SessionDB\ndb = SessionDB()\n\
             print(json.dumps({expression}, default=str))\ndb.close()"
        );
        Outcome::from(self.python(sandbox).args(["-c", &script]).output().unwrap()).succeeds().json()
    }

    /// Checks the store and both search indexes with Hermes' SQLite.
    #[track_caller]
    pub fn assert_finds_it_sound(&self, sandbox: &Sandbox) {
        let check = "[[db._conn.execute(f\"INSERT INTO {t}({t}) VALUES ('integrity-check')\").rowcount \
                     for t in ('messages_fts', 'messages_fts_trigram')], \
                     [row[0] for row in db._conn.execute('PRAGMA integrity_check')]]";
        assert_eq!(self.ask(sandbox, check)[1], serde_json::json!(["ok"]));
    }

    /// Starts the stand-in model, and points the home's `config.yaml` at it.
    pub fn serve_model(&self, sandbox: &Sandbox) -> StandInModel {
        let mut command = self.python(sandbox);
        command.arg(in_tests("tools/stand_in_model.py")).arg("--log").arg(sandbox.path("model.log"));
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
        let model = format!("model: {{provider: custom, default: stand-in, base_url: \"{}\"}}\n", url.trim());
        sandbox.configure(&(model + QUIET_SETTINGS));
        StandInModel(child)
    }
}

/// Stops when dropped. Its requests are in the sandbox's `model.log`.
pub struct StandInModel(Child);

impl Drop for StandInModel {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
