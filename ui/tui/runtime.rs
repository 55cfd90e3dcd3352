//! The loop: events in, `update`, jobs out, and a frame when something has changed.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use petasos::model::Conversation;
use petasos::service::{Service, questions};
use petasos::{Cancel, Error, Result};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::app::App;
use super::terminal::Screen;
use super::watcher::Watcher;
use super::workers::Workers;
use super::{Age, Effect, Job, Msg, RemoteAnswers, Setup, screens, terminal, work};
use crate::platform::input::Input;
use crate::platform::signals::{self, SIGHUP, SIGTSTP, SIGWINCH};
use crate::{desktop, text};

const FRAME: Duration = Duration::from_millis(8);
/// Ages such as "4m" are redrawn this often.
const IDLE_TICK: Duration = Duration::from_secs(15);
/// A read that takes longer shows in the header. A quicker one would only make it flicker.
const SLOW_READ: Duration = Duration::from_millis(500);

enum Event {
    Msg(Box<Msg>, Cancel),
    Signal(i32),
}

/// Fields drop in order: the keyboard is let go before the modes are restored.
struct Attached {
    _input: Input,
    screen: Screen,
}

struct Runtime {
    app: App,
    attached: Option<Attached>,
    workers: Workers,
    watcher: Option<Watcher>,
    connector: Option<Watcher>,
    remote_answers: Arc<RemoteAnswers>,
    events: UnboundedSender<Event>,
    finished: bool,
    chosen: Vec<Conversation>,
}

/// Runs until the user leaves, and returns what they picked.
pub fn run(setup: Setup, service: Service) -> Result<Vec<Conversation>> {
    terminal::restore_on_panic();
    // The first frame needs the time zone, which can be found while the first rows are read.
    let clock = setup.clock.clone();
    std::thread::spawn(move || _ = clock.zone());
    let (events, queue) = unbounded_channel();
    let (for_signals, for_workers) = (events.clone(), events.clone());
    let _diversion = signals::divert(move |signal| for_signals.send(Event::Signal(signal)).is_ok());
    let deliver = Arc::new(move |msg, cancel| drop(for_workers.send(Event::Msg(Box::new(msg), cancel))));
    let (app, jobs) = App::new(&setup);
    let (remote_answers, tell) = (setup.remote_answers.clone(), teller(&events));
    remote_answers.on_answer(move || tell(Msg::HostAnswered));
    let workers = Workers::new(setup, service, deliver);
    let mut runtime = Runtime {
        app,
        attached: None,
        workers,
        watcher: None,
        connector: None,
        remote_answers,
        events,
        finished: false,
        chosen: Vec::new(),
    };
    let served = tokio::runtime::Builder::new_current_thread().enable_time().build().and_then(|tokio| {
        runtime.start(jobs)?;
        runtime.attach()?;
        tokio.block_on(runtime.serve(queue))
    });
    match served {
        Err(error) if signals::received().is_none() => Err(Error::io("cannot use the terminal", &error)
            .with_hint("`petasos list` and `petasos search` work without a terminal")),
        _ => Ok(std::mem::take(&mut runtime.chosen)),
    }
}

fn teller(events: &UnboundedSender<Event>) -> impl Fn(Msg) + Send + Sync + 'static {
    let events = events.clone();
    move |msg| drop(events.send(Event::Msg(Box::new(msg), Cancel::default())))
}

impl Runtime {
    async fn serve(&mut self, mut queue: UnboundedReceiver<Event>) -> io::Result<()> {
        // The first frame waits a moment, so that it usually has rows in it.
        let (mut next_frame, mut changed) = (Instant::now() + FRAME, true);
        while !self.finished {
            let until_slow = self.workers.awaited_since().map(|at| SLOW_READ.saturating_sub(at.elapsed()));
            let is_slow = until_slow == Some(Duration::ZERO);
            if is_slow != self.app.has_slow_read {
                self.update(Msg::SlowRead(is_slow))?;
                changed = true;
            }
            if changed
                && Instant::now() >= next_frame
                && let Some(attached) = &mut self.attached
            {
                attached.screen.draw(|frame| screens::draw(frame, &self.app))?;
                (next_frame, changed) = (Instant::now() + FRAME, false);
            }
            let until_frame = changed.then(|| next_frame.saturating_duration_since(Instant::now()));
            let wait = until_frame.or(until_slow.filter(|_| !is_slow));
            match tokio::time::timeout(wait.unwrap_or(IDLE_TICK), queue.recv()).await {
                Ok(Some(Event::Msg(_, outdated))) if outdated.is_cancelled() => continue,
                Ok(Some(Event::Msg(msg, _))) => self.update(*msg)?,
                Ok(Some(Event::Signal(signal))) => self.on_signal(signal)?,
                Ok(None) => break,
                Err(_) if wait.is_some() => {}
                Err(_) => {
                    // A Hermes that was killed leaves no trace in the store's files.
                    self.remote_answers.age_of::<questions::Activity>(Age::Behind);
                    self.update(Msg::Tick)?
                }
            }
            changed = true;
        }
        Ok(())
    }

    fn on_signal(&mut self, signal: i32) -> io::Result<()> {
        match signal {
            SIGWINCH => self.measure(),
            SIGTSTP => self.apply(Effect::Suspend),
            _ => {
                signals::record(signal);
                self.apply(Effect::Quit(Vec::new()))
            }
        }
    }

    fn update(&mut self, msg: Msg) -> io::Result<()> {
        let jobs = self.app.update(msg);
        self.start(jobs)
    }

    fn start(&mut self, jobs: Vec<Job>) -> io::Result<()> {
        for job in jobs {
            match job {
                Job::Read(read, pace) => self.workers.read(read, pace),
                Job::Run(task) => self.workers.run(task),
                Job::Apply(effect) => self.apply(effect)?,
            }
        }
        Ok(())
    }

    fn apply(&mut self, effect: Effect) -> io::Result<()> {
        match effect {
            Effect::Quit(chosen) => (self.finished, self.chosen) = (true, chosen),
            Effect::StopReport => self.workers.stop_report(),
            Effect::StopTasks => self.workers.stop_tasks(),
            Effect::Copy(text) => {
                self.attached.iter_mut().try_for_each(|it| it.screen.copy(&text))?;
                let environment = self.app.environment.clone();
                std::thread::spawn(move || desktop::copy(&text, &environment));
            }
            Effect::Edit(text) => {
                self.attached = None;
                let outcome = desktop::show_in_editor(&text, &self.app.environment);
                self.attach()?;
                self.update(Msg::Edited(outcome))?;
            }
            Effect::Repaint => {
                self.remote_answers.age(None, Age::Outdated);
                self.attached.iter_mut().try_for_each(|it| it.screen.forget())?
            }
            Effect::Watch(sources) => {
                let (tell, answers) = (teller(&self.events), self.remote_answers.clone());
                self.watcher = Some(Watcher::of_stores(&sources, self.app.clock.now(), move |remote| {
                    remote.inspect(|source| answers.age(Some(&source.id), Age::Behind));
                    tell(Msg::StoreChanged)
                }));
            }
            Effect::Connect(hosts) => {
                let tell = teller(&self.events);
                self.remote_answers.age(None, Age::Outdated);
                self.connector = Some(Watcher::of_hosts(hosts, move |host, machine| {
                    tell(Msg::Connected(host.name().into(), machine))
                }));
            }
            Effect::Suspend => {
                self.attached = None;
                signals::suspend_job();
                self.attach()?;
            }
            Effect::HandOver(source, chat) if self.workers.setup.is_demo && source.host.is_none() => {
                let refusal = Error::usage("the demo does not start Hermes")
                    .with_hint("on your own history, this takes you into the conversation");
                self.update(Msg::Returned(source, chat, Err(refusal)))?;
            }
            Effect::HandOver(source, chat) => {
                (self.attached, self.watcher) = (None, None);
                for warning in &chat.warnings {
                    let _ = writeln!(io::stderr(), "warning: {}", text::one_line(&warning.to_string()));
                }
                let code = work::hand_over(&self.workers.service, &source, *chat.clone());
                self.finished = signals::received().is_some();
                self.remote_answers.age(None, Age::Outdated);
                if !self.finished {
                    self.attach()?;
                    self.update(Msg::Returned(source, chat, code))?;
                }
            }
        }
        Ok(())
    }

    fn attach(&mut self) -> io::Result<()> {
        let (screen, events) = (Screen::enter()?, self.events.clone());
        let input = Input::start(move |event| {
            // A terminal that closes does not always send the signal.
            let event = event
                .map_or(Event::Signal(SIGHUP), |it| Event::Msg(Box::new(Msg::Input(it)), Cancel::default()));
            drop(events.send(event));
        })?;
        self.attached = Some(Attached { _input: input, screen });
        self.measure()
    }

    fn measure(&mut self) -> io::Result<()> {
        let size = self.attached.as_ref().map(|attached| attached.screen.size()).transpose()?;
        size.map_or(Ok(()), |size| self.update(Msg::Resized(size)))
    }
}
