//! Finding out beforehand whether Hermes can use its store on a file system where WAL fails.
//!
//! Releases up to 0.19 switch any store to WAL, fail to open it, and then answer without history and
//! save nothing. Later ones can be told not to. Rather than guess from a version, Hermes is tried on a
//! scratch store in the same place.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::Launch;
use crate::error::OnPath;
use crate::store::wal_fault::WalFault;
use crate::store::{JournalMode, Reader, connect, create, read_lock};
use crate::{Cancel, Result, files};

const LONGEST_TRIAL: Duration = Duration::from_secs(30);

/// Fails with [`WalUnsupported`](crate::ErrorKind::WalUnsupported) if this Hermes would lose the history
/// of `reader`'s store. On a sound file system it costs one temporary file, and Hermes is not run.
///
/// Fails with [`Damaged`](crate::ErrorKind::Damaged) if Hermes would destroy a log that outlived its store.
pub fn check_wal_support(launch: &Launch, reader: &Reader) -> Result<()> {
    create::check_no_stranded_log(reader.home())?;
    tolerated_fault(launch, reader).map(drop)
}

/// The fault of the store's file system, if there is one and this Hermes copes with it.
pub(crate) fn tolerated_fault(launch: &Launch, reader: &Reader) -> Result<Option<WalFault>> {
    let store = reader.location().map_or_else(|| reader.home().store_path(), |location| location.database);
    let folder = files::folder_of(&store);
    // A folder that cannot be written is a different problem, which the write that follows reports.
    let Ok(Some(fault)) = WalFault::of_folder(folder) else { return Ok(None) };
    let config = reader.home().path().join("config.yaml");
    if fault != WalFault::NoLocks && keeps_rollback_mode(launch, folder, &config, &reader.patience().cancel)?
    {
        return Ok(Some(fault));
    }
    let remedy = match fault {
        WalFault::NoLocks => "mount the file system with locking, or move the home to a local disk",
        _ => "run `petasos relocate DIR` to move the databases to a local disk",
    };
    Err(fault
        .describe(&store)
        .context("this Hermes would run without its history, and save nothing")
        .with_hint(remedy))
}

fn keeps_rollback_mode(launch: &Launch, folder: &Path, config: &Path, cancel: &Cancel) -> Result<bool> {
    let scratch =
        tempfile::Builder::new().prefix(".petasos-trial-").tempdir_in(folder).on_path("write in", folder)?;
    // Hermes keeps to a home whose parent is named `profiles`, whatever profile is active.
    let home = scratch.path().join("profiles/trial");
    files::make_private_folder(&home)?;
    files::if_present(fs::copy(config, home.join("config.yaml"))).on_path("copy", config)?;
    let store = home.join("state.db");
    connect::private(&store)?.execute_batch(&format!("BEGIN; {} COMMIT;", create::schema()))?;
    let header = File::open(&store).on_path("open", &store)?;

    let mut command = Command::new(launch.program.path());
    command.args(["sessions", "list"]).env("HERMES_HOME", &home).process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| launch.failure(&error))?;
    let started = Instant::now();
    let kept = loop {
        let exit = child.try_wait().transpose();
        let switched = read_lock::journal_mode(&header).is_ok_and(|mode| mode == JournalMode::Wal);
        if let Some(exit) = exit {
            // One that fails here has not shown that it copes.
            break !switched && exit.is_ok_and(|status| status.success());
        }
        if switched || cancel.is_cancelled() || started.elapsed() > LONGEST_TRIAL {
            let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
            let _ = child.wait();
            break false;
        }
        std::thread::sleep(Duration::from_millis(10));
    };
    cancel.check().map(|()| kept)
}
