//! A second thread that stays for a few short pieces of work, and runs on another core.
//!
//! Linux can queue a thread behind the one that woke it for milliseconds while another core idles, above all in
//! a virtual machine. That is as long as a whole query takes, so the helper is told where it may run.
#![allow(unsafe_code)]

use std::thread::{self, JoinHandle};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// The thread ends soon after this is dropped.
pub(crate) struct Helper {
    pool: ThreadPool,
    thread: JoinHandle<()>,
}

#[derive(PartialEq)]
enum Cores {
    AllButOurs,
    All,
}

impl Helper {
    /// `None` if the system has no thread to give.
    pub(crate) fn start() -> Option<Self> {
        let mut started = None;
        let pool = ThreadPoolBuilder::new().num_threads(1).spawn_handler(|worker| {
            thread::Builder::new().spawn(|| worker.run()).map(|thread| started = Some(thread))
        });
        Some(Self { pool: pool.build().ok()?, thread: started? })
    }

    /// Runs `ours` on this thread and `theirs` on the other, and waits for both.
    pub(crate) fn beside<T>(&self, theirs: impl FnOnce() + Send, ours: impl FnOnce() -> T) -> T {
        self.allow(Cores::AllButOurs);
        self.pool.in_place_scope(|scope| {
            scope.spawn(|_| theirs());
            let outcome = ours();
            // Our core is free while we wait, and the others may be busy.
            self.allow(Cores::All);
            outcome
        })
    }

    #[cfg(target_os = "linux")]
    fn allow(&self, cores: Cores) {
        use std::os::unix::thread::JoinHandleExt;

        let bytes = size_of::<libc::cpu_set_t>();
        // SAFETY: zero is a valid set, each call is told its size, and the core is within it. The thread lives
        // as long as the pool.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            if libc::sched_getaffinity(0, bytes, &raw mut set) != 0 {
                return;
            }
            let ours = usize::try_from(libc::sched_getcpu()).ok().filter(|core| *core < bytes * 8);
            if let Some(ours) = ours.filter(|_| cores == Cores::AllButOurs) {
                libc::CPU_CLR(ours, &mut set);
            }
            // With no other core the set is empty, and is refused.
            libc::pthread_setaffinity_np(
                self.thread.as_pthread_t() as libc::pthread_t,
                bytes,
                &raw const set,
            );
        }
    }

    /// macOS takes no such advice.
    #[cfg(not(target_os = "linux"))]
    fn allow(&self, _cores: Cores) {
        let _ = &self.thread;
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::sync::mpsc;

    fn cores() -> u32 {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed:")).unwrap();
        mask.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum()
    }

    #[test]
    fn the_helper_leaves_us_one_core_only_while_we_work() {
        let (all, helper, (tell, told)) = (cores(), super::Helper::start().unwrap(), mpsc::channel());
        let during = helper.beside(|| tell.send(cores()).unwrap(), || (cores(), told.recv().unwrap()));
        assert_eq!(during, (all, (all - 1).max(1)));
        assert_eq!(helper.pool.install(cores), all);
    }
}
