//! The state of the browser, and `update`.

mod actions;
mod answers;
mod events;
mod layout;
pub mod list;
pub mod modal;
mod navigation;
pub mod palette;
pub mod prompt;
mod resume;

use petasos::model::{Conversation, Filter};
use petasos::query::Stats;
use petasos::store::{Holder, Reader};
use petasos::{Clock, Environment, Error, Progress, Result};
use ratatui::layout::Size;

pub use layout::Layout;
use list::List;
use modal::Modal;
use palette::Palette;
use prompt::Prompt;

use super::commands::Command;
use super::job::{Change, Effect, Job, Pace, Read, Target, Task};
use super::msg::Msg;
use super::reading::{Anchor, Colours, Reading};
use super::{Purpose, Setup};
use crate::theme::Theme;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Sessions,
    Pinned,
    Stats,
    Archived,
}

impl View {
    /// Those that always have a tab. The others are opened by a command.
    pub const TABS: [Self; 3] = [Self::Sessions, Self::Pinned, Self::Stats];

    pub fn lists_conversations(self) -> bool {
        matches!(self, Self::Sessions | Self::Pinned | Self::Archived)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    List,
    Transcript,
}

/// The answer to the last command. A failure stays until the user moves on from it.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    Done(String),
    Warning(Error),
    Failed(Error),
}

/// Something that a worker provides. `None` is "not yet".
pub type Loaded<T> = Option<Result<T>>;

pub struct App {
    pub theme: Theme,
    pub clock: Clock,
    pub purpose: Purpose,
    environment: Environment,
    /// The profiles that are shown. There is at least one.
    pub readers: Vec<Reader>,
    /// Every profile there is.
    profiles: Vec<Reader>,
    /// What the command line asked for. It holds in every view.
    pub base_filter: Filter,
    pub view: View,
    pub focus: Focus,
    pub prompt: Prompt,
    pub palette: Option<Palette>,
    pub list: List,
    pub reading: Option<Reading>,
    colours: Colours,
    pub stats: Loaded<Stats>,
    pub modal: Option<Modal>,
    pub notice: Option<Notice>,
    /// Conditions of the stores. They show for as long as they last.
    pub warnings: Vec<Error>,
    pub holder: Option<Holder>,
    /// Tasks that have been started and have not ended.
    pub tasks: usize,
    pub progress: Option<Progress>,
    changes: Vec<Change>,
    /// A command that was given before the rows that it is about had come.
    deferred: Option<(Command, String)>,
    size: Size,
    pub layout: Layout,
    jobs: Vec<Job>,
}

impl App {
    pub fn new(setup: &Setup) -> (Self, Vec<Job>) {
        let mut app = Self {
            theme: Theme { colour: setup.environment.get("NO_COLOR").is_none() },
            clock: setup.clock.clone(),
            purpose: setup.purpose,
            environment: setup.environment.clone(),
            readers: setup.readers.clone(),
            profiles: setup.readers.clone(),
            base_filter: setup.filter.clone(),
            view: View::Sessions,
            focus: Focus::List,
            prompt: Prompt::new(&setup.query),
            palette: None,
            list: List::default(),
            reading: None,
            colours: Colours::default(),
            stats: None,
            modal: None,
            notice: None,
            warnings: Vec::new(),
            holder: None,
            tasks: 0,
            progress: None,
            changes: Vec::new(),
            deferred: None,
            size: Size::default(),
            layout: Layout::default(),
            jobs: Vec::new(),
        };
        app.list.search = setup.query.trim().to_owned();
        app.reload(Pace::Now);
        app.apply(Effect::Watch(app.readers.clone()));
        app.ask(Read::Profiles(app.readers[0].clone()), Pace::Now);
        let jobs = std::mem::take(&mut app.jobs);
        (app, jobs)
    }

    /// Takes in what has happened, and returns what must be done. It touches nothing outside the state.
    pub fn update(&mut self, msg: Msg) -> Vec<Job> {
        match msg {
            Msg::Input(event) => self.on_input(event),
            Msg::Resized(size) => self.size = size,
            // A holder that crashed leaves no trace in the store's files.
            Msg::Tick if self.holder.is_some() => self.ask(Read::Glance(self.readers.clone()), Pace::Refresh),
            Msg::Tick => {}
            Msg::StoreChanged => self.reload(Pace::Refresh),
            Msg::ResumePlanned(answer) => self.on_resume_planned(answer),
            Msg::Progressed(progress) => self.progress = Some(progress),
            Msg::Done(outcome) => self.on_done(outcome),
            Msg::Returned(visit, code) => self.on_returned(visit, code),
            answer => self.on_answer(answer),
        }
        self.settle();
        std::mem::take(&mut self.jobs)
    }

    /// Works out all that follows from the state: the areas, the transcript to show, and what is in sight.
    fn settle(&mut self) {
        self.follow_selection();
        if self.reading.is_none() || !self.view.lists_conversations() {
            self.focus = Focus::List;
        }
        self.layout = Layout::of(self);
        self.list.settle(self.layout.list_rows().height.into(), &self.clock);
        if self.list.wants_more() {
            self.load_list(Pace::Now);
        }
        let text = self.layout.transcript_text();
        if let Some(reading) = self.reading.as_mut().filter(|_| !text.is_empty()) {
            reading.settle(text.width.into(), text.height.into(), &mut self.colours, &mut self.jobs);
        }
        if !self.colours.wanted.is_empty() {
            let snippets = std::mem::take(&mut self.colours.wanted);
            self.ask(Read::Paint(snippets), Pace::Now);
        }
    }

    fn follow_selection(&mut self) {
        let Some(row) = self.list.selected().map(|row| &row.conversation) else { return self.reading = None };
        match &mut self.reading {
            Some(reading) if reading.row().root_id == row.root_id && reading.row().profile == row.profile => {
                let was_compressed = reading.row().segments != row.segments;
                reading.target.row.clone_from(row);
                self.jobs.extend(was_compressed.then(|| reading.refresh()));
            }
            _ => {
                let at = if row.is_recently_active(self.clock.now()) { Anchor::End } else { Anchor::Start };
                let (reading, job) = Reading::open(self.target(row), at);
                self.reading = Some(reading);
                self.jobs.push(job);
            }
        }
    }

    /// Asks again for all that is on the screen.
    fn reload(&mut self, pace: Pace) {
        self.load_list(pace);
        self.jobs.extend(self.reading.as_ref().map(Reading::refresh));
        if self.view == View::Stats {
            self.ask(Read::Stats(self.readers.clone()), pace);
        }
    }

    fn load_list(&mut self, pace: Pace) {
        let (request, limit) = (self.list.request(&self.base_filter, self.view), self.list.limit());
        self.list.loading |= pace == Pace::Now;
        self.ask(Read::List { readers: self.readers.clone(), request: request.into(), limit }, pace);
    }

    fn target(&self, row: &Conversation) -> Target {
        let reader = self.readers.iter().find(|reader| reader.home().profile() == row.profile);
        Target { reader: reader.unwrap_or(&self.readers[0]).clone(), row: row.clone() }
    }

    fn ask(&mut self, read: Read, pace: Pace) {
        self.jobs.push(Job::Read(read, pace));
    }

    fn start(&mut self, task: Task) {
        self.tasks += 1;
        self.jobs.push(Job::Run(task));
    }

    fn apply(&mut self, effect: Effect) {
        self.jobs.push(Job::Apply(effect));
    }

    fn say(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice::Done(text.into()));
    }

    fn fail(&mut self, error: Error) {
        self.notice = Some(Notice::Failed(error));
    }
}
