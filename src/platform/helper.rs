//! A second thread that stays for a few short pieces of work, and runs on another core.
#![allow(unsafe_code)]

use std::thread::{self, JoinHandle};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// The thread ends soon after this is dropped.
pub(crate) struct Helper(ThreadPool);

impl Helper {
    /// `None` if the system has no thread to give.
    pub(crate) fn start() -> Option<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(1).spawn_handler(|worker| {
            thread::Builder::new().spawn(|| worker.run()).map(|thread| keep_off_this_core(&thread))
        });
        pool.build().ok().map(Self)
    }

    /// Runs `ours` on this thread and `theirs` on the other, and waits for both.
    pub(crate) fn beside<T>(&self, theirs: impl FnOnce() + Send, ours: impl FnOnce() -> T) -> T {
        self.0.in_place_scope(|scope| {
            scope.spawn(|_| theirs());
            ours()
        })
    }
}

/// Linux can queue a new thread behind its parent for milliseconds while another core idles, above all in a
/// virtual machine. That is as long as a whole query takes.
#[cfg(target_os = "linux")]
fn keep_off_this_core(thread: &JoinHandle<()>) {
    use std::os::unix::thread::JoinHandleExt;

    let bytes = size_of::<libc::cpu_set_t>();
    // SAFETY: zero is a valid set, and each call is told its size. The handle keeps the thread's id valid.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        if let Ok(ours) = usize::try_from(libc::sched_getcpu())
            && ours < bytes * 8
            && libc::sched_getaffinity(0, bytes, &raw mut cores) == 0
        {
            libc::CPU_CLR(ours, &mut cores);
            // With no other core the set is empty, and is refused.
            libc::pthread_setaffinity_np(thread.as_pthread_t() as libc::pthread_t, bytes, &raw const cores);
        }
    }
}

/// macOS takes no such advice.
#[cfg(not(target_os = "linux"))]
fn keep_off_this_core(_thread: &JoinHandle<()>) {}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn the_helper_gives_up_one_core_if_it_has_another_and_its_caller_none() {
        let cores = || {
            let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
            let mask = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed:")).unwrap();
            mask.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum::<u32>()
        };
        let (before, mut theirs) = (cores(), 0);
        let ours = super::Helper::start().unwrap().beside(|| theirs = cores(), cores);
        assert_eq!((ours, theirs), (before, (before - 1).max(1)));
    }
}
