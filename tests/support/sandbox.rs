//! A temporary user with a Hermes home, and the real binary run as that user.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, Once};

use petasos::store::Reader;
use petasos::{Environment, Home, Patience};
use rusqlite::Connection;
use rusqlite::types::FromSql;
use serde_json::Value;
use tempfile::TempDir;

use super::{HeldStore, Seed, fixture, tools};

/// Every character here has broken some program's URI, shell line or terminal output.
const AWKWARD_NAME: &str = "hér mes?#%41 窑";

/// A shell's `&` makes the tests ignore SIGINT, and their children would inherit that. A handler is not inherited.
fn let_children_hear_ctrl_c() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        signal_hook::flag::register_conditional_default(libc::SIGINT, Arc::new(true.into())).unwrap();
    });
}

pub struct Sandbox {
    folder: TempDir,
    /// The Hermes home, which `HERMES_HOME` names.
    pub home: PathBuf,
    variables: BTreeMap<OsString, OsString>,
}

impl Sandbox {
    /// A home with no store. The environment holds nothing of the real user's.
    pub fn new() -> Self {
        let_children_hear_ctrl_c();
        let folder = tempfile::Builder::new().prefix("petasos-test-").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        // Hermes 0.20 and 0.21 put the path into a URI as it is, and then cannot read their own store.
        let needs_plain_name =
            std::env::var("PETASOS_TEST_HERMES_VERSION").is_ok_and(|it| matches!(tools::minor(&it), 20 | 21));
        let home = root.join(if needs_plain_name { "hér mes 窑" } else { AWKWARD_NAME });
        for made in [&home, &root.join("user"), &root.join("bin"), &root.join("work"), &root.join("tmp")] {
            fs::create_dir(made).unwrap();
        }
        let mut sandbox = Self { folder, home: home.clone(), variables: BTreeMap::new() };
        sandbox.set("HOME", root.join("user")).set("HERMES_HOME", home).set("TMPDIR", root.join("tmp"));
        sandbox.set("PATH", format!("{}:/usr/bin:/bin", root.join("bin").display()));
        sandbox.set("HERMES_MANAGED_DIR", root.join("administrator"));
        sandbox.set("TZ", "UTC").set("TERM", "xterm-256color").set("LANG", "C.UTF-8");
        sandbox
    }

    /// With the store that this Hermes release wrote.
    pub fn release(version: &str) -> Self {
        Self::with_files_of(&fixture(&format!("stores/{version}")))
    }

    /// The same, with Hermes' pruning switched off. The story is old enough to be deleted.
    pub fn release_kept(version: &str) -> Self {
        let sandbox = Self::release(version);
        sandbox.keep_old_conversations();
        sandbox
    }

    /// With the store of Hermes 0.22.
    pub fn current() -> Self {
        Self::release("0.22.2")
    }

    /// With the store of Hermes 0.19, the last release on PyPI.
    pub fn latest() -> Self {
        Self::release("0.19.0")
    }

    /// With a store of the unreleased schema 32, which is not part of the checkout.
    pub fn upstream() -> Self {
        let store = std::env::var_os("PETASOS_TEST_UPSTREAM")
            .expect("PETASOS_TEST_UPSTREAM must name the store's folder");
        let sandbox = Self::with_files_of(Path::new(&store));
        sandbox.keep_old_conversations();
        sandbox
    }

    /// With one of the stores in `fixtures/damaged`.
    pub fn damaged(name: &str) -> Self {
        Self::with_files_of(&fixture(&format!("damaged/{name}")))
    }

    /// With a store that has no rows, and that a Hermes has switched to WAL.
    pub fn empty() -> Self {
        let sandbox = Self::new();
        assert!(petasos::store::create(&sandbox.library_home(), &Patience::default()).unwrap());
        sandbox.sql("PRAGMA journal_mode = WAL");
        sandbox
    }

    fn with_files_of(source: &Path) -> Self {
        let sandbox = Self::new();
        for file in fs::read_dir(source).unwrap().map(Result::unwrap) {
            if file.file_name().to_string_lossy().starts_with("state.db") {
                fs::write(sandbox.home.join(file.file_name()), fs::read(file.path()).unwrap()).unwrap();
            }
        }
        sandbox
    }

    /// A place in the sandbox, outside the home. Commands run in `work`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn store(&self) -> PathBuf {
        self.home.join("state.db")
    }

    /// Fills the home with the demo's.
    pub fn copy_demo(&self) {
        let demo = petasos::demo::Demo::build(&self.environment(), &petasos::Clock::system()).unwrap();
        assert!(
            self.program("cp")
                .arg("-R")
                .arg(demo.home().path().join("."))
                .arg(&self.home)
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn keep_old_conversations(&self) {
        self.configure("sessions: {auto_prune: false}\n");
    }

    /// Writes Hermes' `config.yaml`.
    pub fn configure(&self, settings: &str) {
        fs::write(self.home.join("config.yaml"), settings).unwrap();
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.variables.insert(name.into(), value.as_ref().into());
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.variables.remove(OsStr::new(name));
        self
    }

    pub fn variables(&self) -> &BTreeMap<OsString, OsString> {
        &self.variables
    }

    /// Makes WAL fail in the home for every program started from now on. `mode` is one of the shim's.
    pub fn break_wal(&mut self, mode: &str) -> &mut Self {
        let home = self.home.clone();
        self.set("LD_PRELOAD", &*tools::NO_WAL_LOCKS).set("NO_WAL_LOCKS", mode).set("NO_WAL_LOCKS_DIR", home)
    }

    /// Puts the home on a mount of this type and these options, such as `nfs4 rw`, with one of the shim's modes.
    pub fn mount_as(&mut self, mount: &str, mode: &str) -> &mut Self {
        self.break_wal(mode).set("NO_WAL_LOCKS_MOUNT", mount)
    }

    /// Opens the store from what petasos takes for another machine.
    pub fn hold_from_another_machine(&mut self) -> HeldStore {
        let held = HeldStore::open(&self.store());
        self.set("NO_WAL_LOCKS_REMOTE", held.pid().to_string());
        held
    }

    pub fn environment(&self) -> Environment {
        Environment::new(self.variables.clone(), self.path("work"), Some(self.path("user")))
    }

    pub fn library_home(&self) -> Home {
        Home::at(&self.home, &self.environment())
    }

    pub fn reader(&self) -> Reader {
        Reader::new(self.library_home(), Patience::default())
    }

    /// Any program, run as the sandbox's user.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(self.path("work")).stdin(Stdio::null());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let other_build = std::env::var_os("PETASOS_TEST_BINARY");
        let mut command = self.program(other_build.unwrap_or_else(|| env!("CARGO_BIN_EXE_petasos").into()));
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.command(arguments).output().unwrap().into()
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &[u8]) -> Outcome {
        let mut command = self.command(arguments);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // The program may refuse the input before it has read all of it.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap().into()
        })
    }

    /// Runs with `--json`, and expects success.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[&["--json"], arguments].concat()).succeeds().json()
    }

    /// The `id` of each row that a command prints.
    #[track_caller]
    pub fn ids(&self, arguments: &[&str]) -> Vec<String> {
        self.json(arguments)
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["id"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Runs with `--json`, expects this exit code and kind, and returns the message, cause and hint.
    #[track_caller]
    pub fn error(&self, arguments: &[&str], code: i32, kind: &str) -> String {
        self.run(&[&["--json"], arguments].concat()).fails(code, kind)
    }

    /// A writable connection, as Hermes would have. Drop it before reading the home's files by hand.
    pub fn db(&self) -> Connection {
        Connection::open(self.store()).unwrap()
    }

    pub fn sql(&self, statements: &str) {
        self.db().execute_batch(statements).unwrap();
    }

    #[track_caller]
    pub fn value<T: FromSql>(&self, query: &str) -> T {
        self.db().query_row(query, [], |row| row.get(0)).unwrap()
    }

    #[track_caller]
    pub fn column<T: FromSql>(&self, query: &str) -> Vec<T> {
        self.db()
            .prepare(query)
            .unwrap()
            .query_map([], |row| row.get(0))
            .unwrap()
            .map(Result::unwrap)
            .collect()
    }

    pub fn seed(&self) -> Seed {
        Seed::new(self.db())
    }

    /// Every entry under the home, with each file's bytes and each link's target.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.home.clone()]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let bytes = match fs::read_link(&path) {
                    Ok(target) => target.into_os_string().into_encoded_bytes(),
                    Err(_) if path.is_dir() => Vec::new(),
                    Err(_) => fs::read(&path).unwrap(),
                };
                folders.extend((path.is_dir() && !path.is_symlink()).then(|| path.clone()));
                files.insert(path.strip_prefix(&self.home).unwrap().to_owned(), bytes);
            }
        }
        files
    }

    /// Runs `look`, and checks that the home is the same afterwards, byte for byte.
    #[track_caller]
    pub fn untouched<T>(&self, look: impl FnOnce() -> T) -> T {
        let before = self.files();
        let outcome = look();
        let after = self.files();
        let changed: Vec<_> =
            before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name)).collect();
        assert!(changed.is_empty(), "the home changed: {changed:?}");
        outcome
    }

    /// Puts a shell script on the sandbox's `PATH`.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let (source, path) = (self.path(&format!("tmp/{name}.source")), self.path("bin").join(name));
        fs::write(&source, format!("#!/bin/sh\n{body}\n")).unwrap();
        // Written by a child, since a descriptor of ours that another test's fork inherits makes it "busy".
        assert!(Command::new("cp").arg(&source).arg(&path).status().unwrap().success());
        fs::remove_file(source).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// All that petasos has logged.
    pub fn log(&self) -> String {
        let folder = self.json(&["status", "--home", "/nonexistent"])["log"].as_str().unwrap().to_owned();
        let files = fs::read_dir(folder).into_iter().flatten();
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    }
}

/// How a program ended.
#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// After `--json`: expects this exit code and kind, and returns the message, cause and hint.
    #[track_caller]
    pub fn fails(self, code: i32, kind: &str) -> String {
        let error = self.exits(code).error();
        assert_eq!(error["kind"], kind, "{error}");
        ["message", "cause", "hint"].map(|field| error[field].as_str().unwrap_or_default()).join(" | ")
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The error object on the last line of stderr.
    #[track_caller]
    pub fn error(&self) -> Value {
        let last = self.stderr.lines().last().unwrap_or_default();
        serde_json::from_str::<Value>(last).unwrap_or_else(|error| panic!("{error}: {self:?}"))["error"]
            .take()
    }
}
