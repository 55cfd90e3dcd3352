//! Fixtures and other programs: the fault shims, and a process that holds a store.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Sandbox;

/// The Hermes releases whose stores are in `fixtures/stores`.
pub const RELEASES: [&str; 10] =
    ["0.13.0", "0.15.2", "0.16.0", "0.17.0", "0.18.2", "0.19.0", "0.20.6", "0.21.3", "0.22.2", UPGRADED];
/// The store of 0.19.0 after 0.22.2 has opened it and written to it.
pub const UPGRADED: &str = "0.19.0-to-0.22.2";

pub(super) fn in_tests(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

pub fn tool(name: &str) -> PathBuf {
    in_tests("tools").join(name)
}

pub fn fixture(name: &str) -> PathBuf {
    in_tests("fixtures").join(name)
}

/// What a release's own code answered about its store.
pub fn expected(release: &str) -> Value {
    serde_json::from_slice(&std::fs::read(fixture(&format!("stores/{release}/expected.json"))).unwrap())
        .unwrap()
}

/// The id that a session of the fixtures' story has in one release's store.
pub fn label(release: &str, name: &str) -> String {
    expected(release)["labels"][name].as_str().unwrap().to_owned()
}

/// The minor number of the release that last wrote a store, such as 22.
pub fn minor(release: &str) -> u32 {
    release.rsplit('.').nth(1).unwrap().parse().unwrap()
}

/// Waits for something that must happen. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(what: &str, mut happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !happened() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub(super) static NO_WAL_LOCKS: LazyLock<PathBuf> = LazyLock::new(|| build_shim("no_wal_locks"));
#[cfg(target_os = "linux")]
pub(super) static FULL_DISK: LazyLock<PathBuf> = LazyLock::new(|| build_shim("full_disk"));

#[cfg(target_os = "linux")]
pub(super) static KILL_AT: LazyLock<PathBuf> = LazyLock::new(|| build_shim("kill_at"));

/// Compiles one of the libraries in `tools` that make system calls fail.
fn build_shim(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (draft, library) =
        (folder.join(format!("{name}-{}.so", std::process::id())), folder.join(format!("{name}.so")));
    let mut compiler = Command::new("cc");
    compiler
        .args(["-shared", "-fPIC", "-O1", "-o"])
        .arg(&draft)
        .arg(in_tests(&format!("tools/{name}.c")))
        .arg("-ldl");
    assert!(compiler.status().unwrap().success());
    std::fs::rename(draft, &library).unwrap();
    library
}

/// Another process with a connection to a database, as a running Hermes has.
///
/// It is a process of its own because this one drops its locks whenever a test reads the file by hand.
pub struct HeldStore {
    child: Child,
    answers: BufReader<ChildStderr>,
}

impl HeldStore {
    pub fn open(database: &Path) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([
            "--exact",
            "support::tools::as_a_second_process_it_runs_what_it_is_sent",
            "--nocapture",
        ]);
        command
            .env("PETASOS_TEST_HOLD", database)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut held = Self { answers: BufReader::new(child.stderr.take().unwrap()), child };
        held.sql("SELECT count(*) FROM sqlite_master");
        held
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Runs statements there, waiting for a busy store about as long as Hermes does.
    pub fn try_sql(&mut self, statements: &str) -> Result<(), String> {
        writeln!(self.child.stdin.as_ref().unwrap(), "{}", Value::from(statements)).unwrap();
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        if answer == "ok\n" { Ok(()) } else { Err(answer) }
    }

    #[track_caller]
    pub fn sql(&mut self, statements: &str) {
        self.try_sql(statements).unwrap();
    }

    /// Closes the connection in good order. Dropping it is a crash instead.
    pub fn close(mut self) {
        drop(self.child.stdin.take());
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for HeldStore {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The body of a [`HeldStore`]. Run as an ordinary test, it checks that helper.
#[test]
fn as_a_second_process_it_runs_what_it_is_sent() {
    let Some(database) = std::env::var_os("PETASOS_TEST_HOLD") else {
        let sandbox = Sandbox::empty();
        let mut held = HeldStore::open(&sandbox.store());
        held.sql("INSERT INTO state_meta VALUES ('seen', 'yes')");
        assert!(held.try_sql("nonsense").unwrap_err().contains("syntax error"));
        return assert_eq!(sandbox.value::<String>("SELECT value FROM state_meta"), "yes");
    };
    let db = rusqlite::Connection::open(database).unwrap();
    db.busy_timeout(Duration::from_secs(15)).unwrap();
    for line in std::io::stdin().lines() {
        let statements: String = serde_json::from_str(&line.unwrap()).unwrap();
        eprintln!(
            "{}",
            db.execute_batch(&statements).map_or_else(|error| error.to_string(), |()| "ok".into())
        );
    }
}
