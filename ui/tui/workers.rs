//! The threads that run jobs, so that the screen never waits for the store.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Weak, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use petasos::Cancel;
use petasos::service::Service;

use super::{Msg, Pace, Read, Setup, Task, work};

/// However slow a refresh was, the next comes within this time.
const LONGEST_REST: Duration = Duration::from_secs(10);

/// Takes a message, and the flag that marks it as outdated.
pub type Deliver = Arc<dyn Fn(Msg, Cancel) + Send + Sync>;

struct Request {
    read: Read,
    pace: Pace,
    cancel: Cancel,
    /// When the user began to wait for it, if they do.
    awaited_since: Option<Arc<Instant>>,
}

/// A thread for one kind of read, in which only the newest request matters.
struct Lane {
    requests: Sender<Request>,
    cancel: Cancel,
    /// It lapses when its request is answered.
    awaited_since: Weak<Instant>,
}

pub struct Workers {
    pub setup: Arc<Setup>,
    /// Only tasks get it.
    pub service: Service,
    deliver: Deliver,
    lanes: HashMap<Discriminant<Read>, Lane>,
    writes: Option<Sender<(Task, Cancel)>>,
    threads: Vec<JoinHandle<()>>,
    /// Stops the tasks that are running or waiting.
    tasks: Cancel,
    /// The lane that reads reports, once there is one.
    reports: Option<Discriminant<Read>>,
}

impl Workers {
    pub fn new(setup: Setup, service: Service, deliver: Deliver) -> Self {
        let (lanes, writes, threads, tasks, reports) = Default::default();
        Self { setup: setup.into(), service, deliver, lanes, writes, threads, tasks, reports }
    }

    pub fn read(&mut self, read: Read, pace: Pace) {
        if matches!(read, Read::Report(..)) {
            self.reports = Some(discriminant(&read));
        }
        let lane = self.lanes.entry(discriminant(&read)).or_insert_with(|| {
            let (requests, queue) = mpsc::channel();
            let (setup, deliver) = (self.setup.clone(), self.deliver.clone());
            std::thread::spawn(move || serve(&queue, &setup, &deliver));
            Lane { requests, cancel: Cancel::default(), awaited_since: Weak::new() }
        });
        // A refresh lets the running read finish, or steady writing would keep every read from ending.
        if pace == Pace::Now {
            std::mem::take(&mut lane.cancel).cancel();
        }
        let awaited_since = (pace == Pace::Now && read.is_awaited()).then(|| Arc::new(Instant::now()));
        if let Some(since) = &awaited_since {
            lane.awaited_since = Arc::downgrade(since);
        }
        let _ = lane.requests.send(Request { read, pace, cancel: lane.cancel.clone(), awaited_since });
    }

    /// The start of the oldest read that the user waits for.
    pub fn awaited_since(&self) -> Option<Instant> {
        self.lanes.values().filter_map(|lane| lane.awaited_since.upgrade()).map(|since| *since).min()
    }

    /// Short writes run in the order asked. A long task gets a thread of its own.
    pub fn run(&mut self, task: Task) {
        let (setup, deliver, cancel) = (self.setup.clone(), self.deliver.clone(), self.tasks.clone());
        let service = self.service.clone();
        let perform = move |(task, cancel): (Task, Cancel)| {
            let tell = |msg| deliver(msg, Cancel::default());
            tell(work::perform(task, &setup, &service, cancel, &tell));
        };
        self.threads.retain(|thread| !thread.is_finished());
        if task.is_long() {
            return self.threads.push(std::thread::spawn(move || perform((task, cancel))));
        }
        let writes = self.writes.get_or_insert_with(|| {
            let (writes, queue) = mpsc::channel();
            self.threads.push(std::thread::spawn(move || queue.into_iter().for_each(perform)));
            writes
        });
        let _ = writes.send((task, cancel));
    }

    pub fn stop_report(&mut self) {
        if let Some(lane) = self.reports.and_then(|kind| self.lanes.get_mut(&kind)) {
            std::mem::take(&mut lane.cancel).cancel();
        }
    }

    pub fn stop_tasks(&mut self) {
        std::mem::take(&mut self.tasks).cancel();
    }
}

/// Tasks are stopped and waited for, since they may have cleaning up to do.
impl Drop for Workers {
    fn drop(&mut self) {
        self.lanes.values().for_each(|lane| lane.cancel.cancel());
        self.stop_tasks();
        self.writes = None;
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

fn serve(queue: &Receiver<Request>, setup: &Setup, deliver: &Deliver) {
    let mut rested = Instant::now();
    while let Ok(mut request) = queue.recv() {
        loop {
            let rest = if request.pace > Pace::Refresh {
                Duration::ZERO
            } else {
                rested.saturating_duration_since(Instant::now())
            };
            let Ok(newer) = queue.recv_timeout(rest) else { break };
            let awaited_since = newer.awaited_since.or(request.awaited_since);
            request = Request { pace: request.pace.max(newer.pace), awaited_since, ..newer };
        }
        let (started, factor) = (Instant::now(), request.read.rest_factor());
        // A refresh keeps the old report on the screen, and needs no progress.
        let tell = |msg| {
            if request.pace == Pace::Now {
                deliver(msg, request.cancel.clone());
            }
        };
        let answer = work::answer(request.read, setup, &request.cancel, &tell);
        rested = Instant::now() + (started.elapsed() * factor).min(LONGEST_REST);
        drop(request.awaited_since);
        deliver(answer, request.cancel);
    }
}
