//! Signals. One thread receives them all, and by default ends the command in good order.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use petasos::Cancel;
use petasos::service::while_unlocked;

pub use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};

/// Returns whether it dealt with the signal.
type Handler = Arc<dyn Fn(i32) -> bool + Send + Sync>;

static DIVERSIONS: Mutex<Vec<Handler>> = Mutex::new(Vec::new());
static LEFTOVERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static IS_STOPPING: AtomicBool = AtomicBool::new(false);
static RECEIVED: AtomicI32 = AtomicI32::new(0);
/// How long the main thread gets to wind up. It may be blocked on a pipe or a question, and never notice.
static GRACE_MS: AtomicU64 = AtomicU64::new(200);

/// Starts the thread. The flag is raised by any signal that asks the process to end.
pub fn watch() -> Cancel {
    let cancel = Cancel::default();
    // What `nohup` or a shell's `&` set to be ignored stays ignored.
    let wanted =
        [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH].into_iter().filter(|it| !raw::is_ignored(*it));
    if let Ok(mut signals) = signal_hook::iterator::Signals::new(wanted) {
        let cancel = cancel.clone();
        std::thread::spawn(move || signals.forever().for_each(|signal| receive(signal, &cancel)));
    }
    cancel
}

fn receive(signal: i32, cancel: &Cancel) {
    let diversion = DIVERSIONS.lock().last().cloned();
    if diversion.is_some_and(|handler| handler(signal)) || signal == SIGWINCH {
        return;
    }
    if signal == SIGTSTP {
        // A long transaction must end first, and Ctrl-C must still be heard meanwhile.
        if !IS_STOPPING.swap(true, Ordering::Relaxed) {
            std::thread::spawn(|| {
                while_unlocked(|| received().is_none().then(|| raw::stop(raw::Whom::ThisProcess)));
                IS_STOPPING.store(false, Ordering::Relaxed);
            });
        }
        return;
    }
    record(signal);
    cancel.cancel();
    let since = Instant::now();
    while since.elapsed() < Duration::from_millis(GRACE_MS.load(Ordering::Relaxed)) {
        std::thread::sleep(Duration::from_millis(10));
    }
    exit_now(128 + signal);
}

/// Ends the process from any thread, leaving no temporary folder behind.
pub fn exit_now(code: i32) -> ! {
    for folder in LEFTOVERS.lock().iter() {
        let _ = std::fs::remove_dir_all(folder);
    }
    signal_hook::low_level::exit(code)
}

/// Notes that the process is ending because of `signal`, which decides the exit code.
pub fn record(signal: i32) {
    let _ = RECEIVED.compare_exchange(0, signal, Ordering::Relaxed, Ordering::Relaxed);
}

pub fn received() -> Option<i32> {
    Some(RECEIVED.load(Ordering::Relaxed)).filter(|signal| *signal != 0)
}

/// Names a temporary folder to remove even if the main thread does not get to it.
pub fn remove_on_exit(folder: PathBuf) {
    LEFTOVERS.lock().push(folder);
}

/// Runs work that notices cancellation and has cleaning up to do. A signal gives it time for that.
pub fn with_time_to_clean_up<T>(work: impl FnOnce() -> T) -> T {
    with_grace(60_000, work)
}

fn with_grace<T>(milliseconds: u64, work: impl FnOnce() -> T) -> T {
    let usual = GRACE_MS.swap(milliseconds, Ordering::Relaxed);
    let outcome = work();
    if received().is_none() {
        GRACE_MS.store(usual, Ordering::Relaxed);
    }
    outcome
}

/// Standard input. A wait for it may never end, so a signal does not wait for it.
pub struct Stdin;

impl std::io::Read for Stdin {
    fn read(&mut self, bytes: &mut [u8]) -> std::io::Result<usize> {
        with_grace(200, || std::io::stdin().read(bytes))
    }
}

/// Offers each signal to `handler` first, until the guard is dropped.
#[must_use]
pub fn divert(handler: impl Fn(i32) -> bool + Send + Sync + 'static) -> Diversion {
    DIVERSIONS.lock().push(Arc::new(handler));
    Diversion
}

pub struct Diversion;

impl Drop for Diversion {
    fn drop(&mut self) {
        DIVERSIONS.lock().pop();
    }
}

/// Does what Ctrl-Z does outside raw mode, and returns when the job is continued.
pub fn suspend_job() {
    while_unlocked(|| raw::stop(raw::Whom::WholeJob));
}

#[allow(unsafe_code)]
mod raw {
    use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, kill, raise, sigaction};
    use nix::unistd::Pid;

    #[derive(PartialEq)]
    pub(super) enum Whom {
        ThisProcess,
        WholeJob,
    }

    pub(super) fn is_ignored(signal: i32) -> bool {
        // SAFETY: zero is a valid `sigaction`, and with no new action the call only fills it in.
        unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &raw mut current) == 0
                && current.sa_sigaction == libc::SIG_IGN
        }
    }

    /// Unlike SIGSTOP, a real SIGTSTP does nothing where no shell could continue us.
    pub(super) fn stop(whom: Whom) {
        let action = |handler| SigAction::new(handler, SaFlags::empty(), SigSet::empty());
        // SAFETY: no handler of ours is installed; the one that was there is put back unchanged.
        unsafe {
            let Ok(ours) = sigaction(Signal::SIGTSTP, &action(SigHandler::SigIgn)) else { return };
            if whom == Whom::WholeJob {
                let _ = kill(Pid::from_raw(0), Signal::SIGTSTP);
            }
            // Raised on this thread, it takes effect before the call returns.
            let _ = sigaction(Signal::SIGTSTP, &action(SigHandler::SigDfl));
            let _ = raise(Signal::SIGTSTP);
            let _ = sigaction(Signal::SIGTSTP, &ours);
        }
    }
}
