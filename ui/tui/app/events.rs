//! From keys, pastes and the mouse to commands.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use petasos::{Error, ErrorKind};
use ratatui::layout::Position;

use super::{App, Focus, ListLine, Mode, Notice, palette};
use crate::commands::{Command, Key, Place};
use crate::render::Needle;

const WHEEL_LINES: isize = 3;

impl App {
    pub(super) fn on_input(&mut self, event: Event) {
        if self.deferred.is_some() {
            match event.as_key_press_event().and_then(|key| self.keys.command(key, Place::Anywhere)) {
                Some(Command::Quit | Command::Suspend) => {}
                Some(Command::Back) => {
                    (self.deferred, self.typed_ahead) = Default::default();
                    return self.say("The command was cancelled, since the list was still loading.");
                }
                _ => return self.typed_ahead.push_back(event),
            }
        }
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.on_key(key),
            Event::Paste(text) if self.modal.is_none() => self.on_paste(&text),
            Event::Mouse(mouse) => self.on_mouse(mouse),
            _ => {}
        }
    }

    /// Whether letters go to the input line.
    pub fn is_typing(&self) -> bool {
        self.focus == Focus::List || self.prompt.mode != Mode::Search
    }

    fn on_key(&mut self, key: KeyEvent) {
        if self.modal.is_some() {
            return self.on_modal_key(key, self.keys.command(key, Place::Transcript));
        }
        self.notice.take_if(|notice| matches!(notice, Notice::Done(_)));
        let command =
            self.keys.command(key, if self.is_typing() { Place::Anywhere } else { Place::Transcript });
        let finish = self.filter_word();
        let has_text = self.is_typing() && !self.prompt.text().is_empty();
        let chosen = self.palette.as_ref().and_then(|it| Some(it.chosen()?.line.clone()));
        match (command, &mut self.palette) {
            (Some(Command::Up), Some(palette)) => palette.move_by(-1),
            (Some(Command::Down), Some(palette)) => palette.move_by(1),
            (Some(Command::SwitchPane), Some(palette)) => {
                if let Some(line) = chosen.or(palette.choices.first().map(|it| it.line.clone())) {
                    self.complete(&line);
                }
            }
            (Some(Command::Enter | Command::Back), Some(palette)) if palette.offer.is_filter_values() => {
                match chosen.filter(|_| command == Some(Command::Enter)) {
                    Some(line) => self.complete(&line),
                    None => self.palette = None,
                }
            }
            (Some(Command::Enter), Some(_)) => self.submit_command(),
            (Some(Command::Back), palette) if palette.is_some() || self.prompt.mode != Mode::Search => {
                self.close_prompt()
            }
            (Some(Command::Enter), None) if self.prompt.mode == Mode::Find => self.submit_find(),
            (Some(Command::Enter), None) if self.prompt.mode == Mode::Command => self.submit_command(),
            (Some(Command::Longer), _) if let Some(choice) = finish => self.complete(&choice.line),
            (Some(Command::SwitchPane), _)
                if let Some(choice) = finish.as_ref().filter(|it| !it.line.ends_with(':')) =>
            {
                self.complete(&choice.line)
            }
            (Some(_), _) if has_text && Key::from(key).moves_cursor() => {
                self.history.stop_recalling();
                self.prompt.edit(key)
            }
            (Some(command @ (Command::Up | Command::Down)), _)
                if self.focus == Focus::List
                    && self.prompt.mode == Mode::Search
                    && self.view.lists_conversations() =>
            {
                self.recall_or_move(command)
            }
            (Some(command), _) => self.run(command, ""),
            (None, _) if key.code == KeyCode::Backspace && !has_text && self.prompt.mode != Mode::Search => {
                self.close_prompt()
            }
            (None, _) => self.type_key(key),
        }
    }

    fn recall_or_move(&mut self, command: Command) {
        let (line, is_at_top) = (self.prompt.text(), self.list.selected_index() == 0);
        let recalled = match command {
            Command::Up => self.history.on_up(line, is_at_top, self.clock.now()),
            _ => self.history.on_down(line, is_at_top),
        };
        match recalled.map(str::to_owned) {
            Some(search) => self.enter_search(&search),
            None if is_at_top && command == Command::Up => {}
            None => self.run(command, ""),
        }
    }

    fn type_key(&mut self, key: KeyEvent) {
        if !self.is_typing() {
            return;
        }
        let before = self.prompt.text().to_owned();
        self.prompt.edit(key);
        if self.prompt.text() != before {
            self.on_edited();
        }
    }

    fn on_paste(&mut self, text: &str) {
        if !self.is_typing() {
            self.prompt.set(Mode::Find, "");
        }
        let fitted = self.prompt.paste(text);
        self.on_edited();
        if !fitted {
            let cut = Error::new(ErrorKind::TooLarge, "the pasted text was cut")
                .because("the input line holds at most 2,048 characters");
            self.notice = Some(Notice::Warning(cut));
        }
    }

    fn complete(&mut self, line: &str) {
        self.prompt.set(self.prompt.mode, line);
        self.on_edited();
    }

    fn on_edited(&mut self) {
        self.typed_while_waiting = true;
        self.update_palette();
        if self.prompt.mode == Mode::Search {
            let is_command = self.palette.as_ref().is_some_and(|palette| !palette.offer.is_filter_values());
            if is_command {
                self.list.hold_selection();
            }
            let search = if is_command { "" } else { self.prompt.text().trim() };
            self.search_for(search.to_owned());
        }
    }

    /// Gives the line back to the search.
    pub(super) fn close_prompt(&mut self) {
        self.palette = None;
        self.prompt.set(Mode::Search, &self.list.search);
    }

    fn submit_command(&mut self) {
        let chosen = self
            .palette
            .as_ref()
            .and_then(|palette| palette.chosen().or(palette.sole_match(self.prompt.text())));
        let line = chosen.map_or(self.prompt.text(), |choice| &choice.line).to_owned();
        if chosen.is_some_and(|choice| choice.incomplete) {
            return self.complete(&line);
        }
        self.close_prompt();
        match palette::parse(&line) {
            Some((slash, argument)) if slash.argument.is_empty() && !argument.is_empty() => {
                self.fail(
                    Error::usage(format!("{} takes no argument", slash.usage()))
                        .with_hint("it acts on the selected row, or on the marked ones"),
                );
            }
            Some((slash, argument)) => self.run(slash.command, argument),
            None => self.fail(unknown_command(&line)),
        }
    }

    fn submit_find(&mut self) {
        let text = self.prompt.text().to_owned();
        self.close_prompt();
        match &mut self.reading {
            Some(reading) if text.is_empty() => reading.step_hit(true),
            Some(reading) => self.jobs.extend(reading.look_for(&text, Needle::literal(&text))),
            None => {}
        }
    }

    fn on_mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let direction = match mouse.kind {
            MouseEventKind::ScrollUp => -1,
            MouseEventKind::ScrollDown => 1,
            MouseEventKind::Down(MouseButton::Left) if self.modal.is_none() && self.palette.is_none() => {
                return self.on_click(at);
            }
            _ => return,
        };
        match (&mut self.palette, &mut self.reading) {
            _ if self.modal.is_some() => self.scroll_modal(direction * WHEEL_LINES),
            (Some(palette), _) => palette.move_by(direction),
            (_, Some(reading)) if self.view.lists_conversations() && self.layout.transcript.contains(at) => {
                reading.scroll(direction * WHEEL_LINES);
            }
            _ => self.move_selection(direction),
        }
    }

    /// A second click on an entry follows it.
    fn click_report(&mut self, at: Position) {
        let body = self.layout.body;
        let Some(report) = self.report_mut() else { return };
        let area = super::ReportAreas::of(report, body).entries;
        let line = area.contains(at).then(|| report.top(area.height.into()) + usize::from(at.y - area.y));
        match line {
            Some(line) if line == report.selected => self.follow_entry(),
            Some(line) => report.select(line),
            None => {}
        }
    }

    fn on_click(&mut self, at: Position) {
        let (rows, text) = (self.layout.list_rows(), self.layout.transcript_text());
        if let Some(&(view, ..)) = self.layout.tabs.iter().find(|(_, _, area)| area.contains(at)) {
            self.open_view(view);
        } else if !self.view.lists_conversations() {
            self.click_report(at);
        } else if rows.contains(at) {
            self.focus = Focus::List;
            let Some(&(ListLine::Row(index) | ListLine::Snippet(index))) =
                self.list.lines.get(usize::from(at.y - rows.y))
            else {
                return;
            };
            // A second click opens a folded job, or the transcript. Only Enter starts Hermes.
            match self.list.selected().filter(|_| index == self.list.selected_index()) {
                Some(row) => self.run(if row.is_job() { Command::Enter } else { Command::History }, ""),
                None => self.list.select(index),
            }
        } else if let Some(reading) = self.reading.as_mut().filter(|_| self.layout.transcript.contains(at)) {
            self.focus = Focus::Transcript;
            at.y.checked_sub(text.y).into_iter().for_each(|row| reading.click(row.into()));
        }
    }
}

pub(super) fn unknown_command(line: &str) -> Error {
    let name = line.trim_start_matches('/').split(' ').next().unwrap_or_default();
    let hint = match palette::command_meant(name) {
        Some(slash) => format!("did you mean {}? Type / to list the commands", slash.usage()),
        None => "type / to list the commands".to_owned(),
    };
    Error::usage(format!("there is no command /{name}")).with_hint(hint)
}
