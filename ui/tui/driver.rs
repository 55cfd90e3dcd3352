//! For tests: the real app over the demo's store, with every job run on the spot.

use std::collections::VecDeque;

use crossterm::event::{Event, KeyCode};
use petasos::demo::Demo;
use petasos::service::{Service, Sources};
use petasos::{Cancel, Clock, Environment, WaitPolicy};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Size;

use super::app::App;
use super::{Effect, Job, Msg, Purpose, Setup, screens, work};

/// 14 June 2026, 15:00 UTC.
const NOW: f64 = 1_781_449_200.0;

pub struct Driver {
    pub app: App,
    pub setup: Setup,
    pub service: Service,
    size: Size,
    pub demo: Demo,
}

impl Driver {
    pub fn new(width: u16, height: u16, variables: &[(&str, &str)]) -> Self {
        let variables = variables.iter().map(|(name, value)| (name.into(), value.into()));
        let environment = Environment::new(variables, "/".into(), None);
        let clock = Clock::fixed(NOW, jiff::tz::TimeZone::UTC);
        let demo = Demo::build(&environment, &clock).unwrap();
        let service = Service::new(demo.home().clone(), WaitPolicy::DEFAULT_WAIT, clock.clone());
        let catalog = service.catalog().clone();
        let (filter, query) = Default::default();
        let (sources, purpose) = (Sources(vec![catalog.current()]), Purpose::Browse);
        let (settings, settings_mistake) = Default::default();
        let hosts = crate::hosts::Hosts::new(catalog.clone(), environment.clone()).into();
        let (all_profiles, shown_hosts, remote_answers) = Default::default();
        let setup = Setup {
            is_demo: false,
            sources,
            all_profiles,
            shown_hosts,
            hosts,
            remote_answers,
            catalog,
            environment,
            clock,
            filter,
            query,
            purpose,
            settings,
            settings_mistake,
        };
        let (app, jobs) = App::new(&setup);
        let mut driver = Self { app, setup, service, size: Size::ZERO, demo };
        driver.resize(width, height).run(jobs);
        driver
    }

    pub fn run(&mut self, jobs: Vec<Job>) -> &mut Self {
        let (mut queue, mut steps) = (VecDeque::from(jobs), 0);

        while let Some(job) = queue.pop_front() {
            steps += 1;
            assert!(steps < 500, "the app never comes to rest");
            queue.extend(self.app.update(match job {
                Job::Read(read, _) => work::answer(read, &self.setup, &Cancel::default(), &|_| ()),
                Job::Run(task) => work::perform(task, &self.setup, &self.service, Cancel::default(), &|_| ()),
                Job::Apply(Effect::HandOver(source, chat)) => Msg::Returned(source, chat, Ok(0)),
                Job::Apply(_) => continue,
            }));
        }
        self
    }

    pub fn send(&mut self, msg: Msg) -> &mut Self {
        let jobs = self.app.update(msg);
        self.run(jobs)
    }

    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.size = Size::new(width, height);
        self.send(Msg::Resized(self.size))
    }

    pub fn press(&mut self, code: KeyCode) -> &mut Self {
        self.send(Msg::Input(Event::Key(code.into())))
    }

    /// A line break is Enter, and a tab is Tab.
    pub fn keys(&mut self, text: &str) -> &mut Self {
        text.chars().fold(self, |driver, letter| match letter {
            '\n' => driver.press(KeyCode::Enter),
            '\t' => driver.press(KeyCode::Tab),
            _ => driver.press(KeyCode::Char(letter)),
        })
    }

    pub fn buffer(&self) -> Buffer {
        let mut terminal = Terminal::new(TestBackend::new(self.size.width, self.size.height)).unwrap();
        terminal.draw(|frame| screens::draw(frame, &self.app)).unwrap().buffer.clone()
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        assert!(self.screen().contains(text), "no {text:?} in\n{}", self.screen());
        self
    }

    pub fn screen(&self) -> String {
        let buffer = self.buffer();
        let line = |cells: &[ratatui::buffer::Cell]| {
            let mut covered = false;
            let shown = cells
                .iter()
                .filter(|cell| !std::mem::replace(&mut covered, crate::text::width(cell.symbol()) > 1));
            shown.map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned() + "\n"
        };
        buffer.content.chunks(self.size.width.into()).map(line).collect()
    }
}
