//! Running the binary as another user, on a disk that fills up, or with little memory and CPU time.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::{Outcome, Sandbox};

pub const NOBODY: u32 = 65_534;
/// A user with no name, who owns nothing.
pub const STRANGER: u32 = 65_533;

impl Sandbox {
    /// Runs as a user whom file modes bind. Under root that is `nobody`, who gets the whole sandbox first.
    pub fn run_unprivileged(&self, arguments: &[&str]) -> Outcome {
        if !nix::unistd::geteuid().is_root() {
            return self.run(arguments);
        }
        self.give_to(NOBODY);
        self.run_as(NOBODY, arguments)
    }

    /// Hands over the whole sandbox. It needs root.
    pub fn give_to(&self, user: u32) {
        let mut chown = Command::new("chown");
        let given = chown.args(["-R", &format!("{user}:{user}")]).arg(self.path("")).status().unwrap();
        assert!(given.success(), "only root can run this test");
    }

    /// It needs root.
    pub fn run_as(&self, user: u32, arguments: &[&str]) -> Outcome {
        // The build folder may be closed to other users.
        let copy = self.path("bin/petasos");
        if !copy.exists() {
            assert!(
                Command::new("cp").arg(env!("CARGO_BIN_EXE_petasos")).arg(&copy).status().unwrap().success()
            );
        }
        self.program(copy).args(arguments).uid(user).gid(user).output().unwrap().into()
    }

    /// Runs on a disk that is full once this many writes have taken room anywhere in the sandbox.
    #[cfg(target_os = "linux")]
    pub fn run_until_disk_is_full(&self, writes: u32, arguments: &[&str]) -> Outcome {
        let mut command = self.command(arguments);
        command.env("LD_PRELOAD", &*super::tools::FULL_DISK).env("FULL_DISK_DIR", self.path(""));
        command.env("FULL_DISK_AFTER", writes.to_string()).output().unwrap().into()
    }

    /// Runs until the program's `step`th sync, rename or removal of a file, and kills it there.
    #[cfg(target_os = "linux")]
    pub fn run_until_killed(&self, step: u32, arguments: &[&str]) -> Outcome {
        let mut command = self.command(arguments);
        command
            .env("LD_PRELOAD", &*super::tools::KILL_AT)
            .env("KILL_AT", step.to_string())
            .output()
            .unwrap()
            .into()
    }

    /// Runs with `--json`. The system ends the program if it needs more memory or CPU time than this.
    pub fn run_within(
        &self,
        (mebibytes, cpu_seconds): (u32, u32),
        arguments: &[&str],
        input: &[u8],
    ) -> Outcome {
        std::fs::write(self.path("tmp/input"), input).unwrap();
        let script = format!("ulimit -d {} && ulimit -t {cpu_seconds} && exec \"$@\"", mebibytes << 10);
        let mut shell = self.program("/bin/sh");
        shell.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_petasos"), "--json"]).args(arguments);
        shell.stdin(File::open(self.path("tmp/input")).unwrap()).output().unwrap().into()
    }
}
