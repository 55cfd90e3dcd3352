//! The state of the browser, and `update`.

mod actions;
mod answers;
pub mod arranging;
mod cleanup;
mod events;
mod help;
mod history;
mod layout;
pub mod list;
mod loading;
mod marks;
pub mod modal;
mod navigation;
pub mod palette;
mod places;
pub mod prompt;
mod relocate;
mod reports;
mod resume;
mod taking;
mod turn;

use std::collections::{BTreeMap, VecDeque};

use crossterm::event::Event;
use petasos::model::{Conversation, Filter};
use petasos::query::Anchor;
use petasos::query::search::Vocabulary;
use petasos::query::tool_uses::Sought;
use petasos::service::{BySource, Catalog, Holder, Sources};
use petasos::{Clock, Environment, Error, Progress, Result};
use ratatui::layout::Size;

use super::reading::{Colours, Reading};
use super::reports::Report;
use super::{Change, Effect, Job, Msg, Pace, Purpose, Read, RowKind, Setup, Target, Task};
use crate::commands::{Command, Keymap, View};
use crate::render::Needle;
use crate::theme::Theme;
use list::{List, Narrowing, RowKey};
use modal::Modal;
use palette::Palette;
use prompt::Prompt;

pub use layout::{Layout, ReportAreas};
pub(crate) use list::ListLine;
pub(crate) use modal::{Content, Sheet};
pub(crate) use prompt::Mode;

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
    pub keys: Keymap,
    pub clock: Clock,
    pub purpose: Purpose,
    pub environment: Environment,
    /// Those that are shown. There is none while only hosts are chosen, and none has answered.
    pub sources: Sources,
    pub places: places::Places,
    catalog: Catalog,
    /// What the command line asked for. It holds in every view.
    pub base_filter: Filter,
    pub view: View,
    pub focus: Focus,
    pub prompt: Prompt,
    history: history::History,
    pub palette: Option<Palette>,
    pub list: List,
    pub reading: Option<Reading>,
    /// The message and the search for which the transcript was opened.
    opened_for: (Option<i64>, Option<String>),
    colours: Colours,
    /// What the view shows, if it is not a list of conversations.
    pub report: Loaded<Report>,
    /// The line to select when the report has been read.
    report_line: usize,
    /// The period of Stats, once the user has chosen one. 0 is all time.
    days: Option<u32>,
    activity_days: u32,
    /// The chart of Stats shows cost, and not tokens.
    pub charts_cost: bool,
    /// What Files or Commands shows.
    sought: Sought,
    /// The transcript has the whole width while it has the focus.
    pub is_wide: bool,
    /// The saved searches.
    views: BTreeMap<String, String>,
    /// The sources in which the doctor's cheap checks found problems, and how many.
    pub problems: BySource<usize>,
    /// The line that tells what Hermes will delete by itself.
    pub expiring: Option<String>,
    /// Those checks are to run once the rows have come.
    quick_check_due: bool,
    /// `None` until it is asked for, when the user first types.
    vocabulary: Option<Vocabulary>,
    pub modal: Option<Modal>,
    pub notice: Option<Notice>,
    /// Conditions of the stores. They show for as long as they last.
    pub warnings: Vec<Error>,
    stores_seen: std::collections::HashSet<petasos::model::SourceId>,
    pub holder: Option<Holder>,
    /// Tasks that have been started and have not ended.
    pub tasks: usize,
    /// Those of them that can change a store.
    pub writes: usize,
    pub has_slow_read: bool,
    pub progress: Option<Progress>,
    /// How far the report that is being read has come.
    pub report_progress: Option<Progress>,
    changes: Vec<Change>,
    turns: Vec<turn::Turn>,
    /// A command that was given before the rows that it is about had come.
    deferred: Option<(Command, String)>,
    /// Input that came after that command, and must not overtake it.
    typed_ahead: VecDeque<Event>,
    /// Text was typed since the last command, so the next Enter may be meant for that text.
    typed_while_waiting: bool,
    size: Size,
    pub layout: Layout,
    jobs: Vec<Job>,
}

impl App {
    pub fn new(setup: &Setup) -> (Self, Vec<Job>) {
        let mut app = Self {
            theme: if setup.environment.get("NO_COLOR").is_some() {
                Theme::MONO
            } else {
                setup.settings.theme
            },
            keys: setup.settings.keys.clone(),
            clock: setup.clock.clone(),
            purpose: setup.purpose,
            environment: setup.environment.clone(),
            sources: setup.sources.clone(),
            places: places::Places::new(setup),
            catalog: setup.catalog.clone(),
            base_filter: setup.filter.clone(),
            view: setup.first_view(),
            focus: Focus::List,
            prompt: Prompt::new(&setup.query),
            history: Default::default(),
            palette: None,
            list: List::default(),
            reading: None,
            opened_for: (None, None),
            colours: Colours::default(),
            report: None,
            report_line: 0,
            days: None,
            activity_days: 1,
            charts_cost: false,
            sought: Sought::Files(None),
            is_wide: false,
            views: BTreeMap::new(),
            problems: Vec::new(),
            expiring: None,
            quick_check_due: true,
            vocabulary: None,
            modal: None,
            notice: setup.settings_mistake.clone().map(Notice::Warning),
            warnings: Vec::new(),
            stores_seen: Default::default(),
            holder: None,
            tasks: 0,
            writes: 0,
            has_slow_read: false,
            progress: None,
            report_progress: None,
            changes: Vec::new(),
            turns: Vec::new(),
            deferred: None,
            typed_ahead: VecDeque::new(),
            typed_while_waiting: false,
            size: Size::default(),
            layout: Layout::default(),
            jobs: Vec::new(),
        };
        app.list.search = setup.query.trim().to_owned();
        app.connect();
        app.reload(Pace::Now);
        app.apply(Effect::Watch(app.sources.clone()));
        app.list.recount();
        app.ask(Read::Profiles, Pace::Now);
        app.ask(Read::Views(app.sources.clone()), Pace::Now);
        let jobs = std::mem::take(&mut app.jobs);
        (app, jobs)
    }

    /// Takes in what has happened, and returns what must be done. It touches nothing outside the state.
    pub fn update(&mut self, msg: Msg) -> Vec<Job> {
        match msg {
            Msg::Input(event) => self.on_input(event),
            Msg::Resized(size) => self.size = size,
            Msg::Tick if self.report().is_some_and(|report| report.ticks) => self.load_report(Pace::Refresh),
            // A holder that crashed leaves no trace in the store's files.
            Msg::Tick if self.holder.is_some() => {
                self.ask(Read::Presence(self.sources.clone()), Pace::Refresh)
            }
            Msg::Tick => {}
            Msg::SlowRead(is_slow) => self.has_slow_read = is_slow,
            Msg::StoreChanged => self.reload(Pace::Refresh),
            Msg::Connected(name, machine) => self.on_connected(&name, machine),
            Msg::HostAnswered => {
                self.read_rows(Pace::Next);
                self.load_report(Pace::Next);
            }
            Msg::ResumePlanned(answer) => self.on_resume_planned(answer),
            Msg::Progressed(progress) => self.progress = Some(progress),
            Msg::ReportProgressed(progress) => self.report_progress = Some(progress),
            Msg::Turn(target, event) => self.on_turn_event(&target, event),
            Msg::TurnEnded(conversation) => self.on_turn_ended(&conversation),
            Msg::Done { wrote, outcome } => self.on_done(wrote, outcome),
            Msg::Returned(source, chat, code) => self.on_returned(source, chat, code),
            answer => self.on_answer(answer),
        }
        self.settle();
        while self.deferred.is_none()
            && let Some(event) = self.typed_ahead.pop_front()
        {
            self.on_input(event);
            self.settle();
        }
        std::mem::take(&mut self.jobs)
    }

    /// Works out all that follows from the state: the areas, the transcript to show, and what is in sight.
    fn settle(&mut self) {
        if self.view.lists_conversations() && self.report_progress.take().is_some() {
            self.apply(Effect::StopReport);
        }
        self.follow_selection();
        self.ask_for_approval();
        if self.reading.is_none() || !self.view.lists_conversations() {
            self.focus = Focus::List;
        }
        self.layout = Layout::of(self);
        self.list.settle(self.layout.list_rows().height.into(), &self.clock);
        if self.list.wants_more() {
            self.list.loading = true;
            self.read_rows(Pace::Now);
        }
        let text = self.layout.transcript_text();
        if let Some(reading) = self.reading.as_mut().filter(|_| !text.is_empty()) {
            reading.settle(text.width.into(), text.height.into(), &mut self.colours, &mut self.jobs);
            if reading.take_miss() {
                self.say("There is no other code block or command in that direction.");
                self.layout = Layout::of(self);
            }
        }
        if self.focus == Focus::Transcript || self.palette.as_ref().is_some_and(|it| it.offers(Command::Goto))
        {
            self.jobs.extend(self.reading.as_mut().and_then(Reading::contents_job));
        }
        if !self.colours.wanted.is_empty() {
            let snippets = std::mem::take(&mut self.colours.wanted);
            self.ask(Read::Paint(snippets), Pace::Now);
        }
    }

    fn follow_selection(&mut self) {
        let Some(selected) = self.list.selected() else { return self.reading = None };
        let wanted = self.list.narrowing.as_ref().and_then(|it| it.message.as_ref());
        let wanted =
            wanted.filter(|(id, _)| matches!(&selected.kind, RowKind::Node(node, _) if node.id == *id));
        let (row, opens_at) =
            (&selected.conversation, wanted.map(|(_, message)| *message).or(selected.opens_at()));
        let sought = Some(&self.list.answered)
            .filter(|it| !it.is_empty() && self.list.matcher(selected).is_some_and(|it| !it.is_empty()));
        let origin = (opens_at, sought.cloned());
        match &mut self.reading {
            // While its search still runs, a better hit must not pull the page from under the reader.
            Some(reading)
                if reading.shows(row) && (origin == self.opened_for || self.focus == Focus::Transcript) =>
            {
                let was_compressed = reading.row().segments != row.segments;
                reading.target.row.clone_from(row);
                self.jobs.extend(was_compressed.then(|| reading.refresh()));
            }
            _ => {
                let at_either_end = if row.running || row.is_recently_active(self.clock.now()) {
                    Anchor::End
                } else {
                    Anchor::Start
                };
                let Ok(target) = self.target(row) else { return self.reading = None };
                let (mut reading, job) =
                    Reading::open(target, opens_at.map_or(at_either_end, Anchor::Message));
                if let Some((text, matcher)) = sought.zip(self.list.matcher(selected)) {
                    reading.look_for(text, Needle::of_search(matcher.clone()));
                }
                (self.reading, self.opened_for) = (Some(reading), origin);
                self.jobs.push(job);
            }
        }
    }

    /// Asks again for all that is on the screen.
    fn reload(&mut self, pace: Pace) {
        self.load_list(pace);
        self.jobs.extend(self.reading.as_ref().map(Reading::refresh));
        self.load_report(pace);
    }

    /// The rows of a profile stay on the screen for a moment after another was chosen.
    fn target(&self, row: &Conversation) -> Result<Target> {
        let source = self.sources.holding(row).or_else(|_| self.places.every_profile().holding(row))?;
        Ok(Target { source, row: row.clone() })
    }

    fn ask(&mut self, read: Read, pace: Pace) {
        self.jobs.push(Job::Read(read, pace));
    }

    fn start(&mut self, task: Task) {
        self.tasks += 1;
        self.writes += usize::from(task.writes());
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
