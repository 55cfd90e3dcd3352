//! `--oneshot` with each engine, and the overlay home.

mod approvals;
mod conformance;
mod conversations;
mod direct;
mod endpoints;
mod examples;
pub mod fake_hermes;
mod guards;
mod hermes;
mod manual;
pub mod model;
mod open_chats;
mod overlay;
mod saved_files;
mod stores;
mod streaming;

use std::fs;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::support::{Outcome, Sandbox};
use model::Model;

const ENGINES: [&str; 2] = ["hermes", "direct"];

/// A sandbox in which both engines work: it has the fake Hermes, and a model in its `config.yaml`.
struct Rig {
    sandbox: Sandbox,
    model: Model,
}

impl std::ops::Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Rig {
    fn new() -> Self {
        Self::around(Sandbox::new())
    }

    fn around(sandbox: Sandbox) -> Self {
        let rig = Self { sandbox, model: Model::start() };
        fake_hermes::install(&rig);
        rig.configure("model: {provider: custom, default: stand-in, base_url: 'URL'}\n");
        rig
    }

    /// `URL` stands for the model's address.
    fn configure(&self, config: &str) {
        fs::write(self.home.join("config.yaml"), config.replace("URL", &self.model.url)).unwrap();
    }

    /// How often either engine has got as far as asking.
    fn asked(&self) -> usize {
        self.model.requests().len() + fake_hermes::starts(self).len()
    }
}

fn turn<'a>(engine: &'a str, id: &'a str, prompt: &'a str) -> Vec<&'a str> {
    vec!["--engine", engine, "--resume", id, "-z", prompt]
}

fn with<'a>(arguments: Vec<&'a str>, more: &[&'a str]) -> Vec<&'a str> {
    [&arguments, more].concat()
}

/// The session's rows as `role: content`, after checking Hermes' counter of them.
#[track_caller]
fn transcript(sandbox: &Sandbox, id: &str) -> Vec<String> {
    let rows: Vec<String> = sandbox.column(&format!(
        "SELECT role || ': ' || coalesce(content, '') FROM messages WHERE session_id = '{id}' ORDER BY id"
    ));
    let counted: i64 =
        sandbox.value(&format!("SELECT coalesce(sum(message_count), 0) FROM sessions WHERE id = '{id}'"));
    assert_eq!(counted, rows.len() as i64, "{rows:?}");
    rows
}

fn spawn(sandbox: &Sandbox, arguments: &[&str]) -> Child {
    sandbox.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn finish(child: Child) -> Outcome {
    child.wait_with_output().unwrap().into()
}

fn signal(pid: u32, signal: Signal) {
    kill(Pid::from_raw(pid as i32), signal).unwrap();
}

/// A process that has ended counts as gone even if nobody has collected it.
pub fn is_running(pid: u32) -> bool {
    let is_zombie = fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    kill(Pid::from_raw(pid as i32), None).is_ok() && !is_zombie
}

fn read_json(path: impl AsRef<std::path::Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// What is left in one of our folders in the home.
fn leftovers(sandbox: &Sandbox, folder: &str) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(sandbox.home.join(".petasos").join(folder)).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}
