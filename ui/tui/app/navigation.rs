//! The commands that only move about: in the list, in the transcript, and between views.

use petasos::Result;

use super::list::Within;
use super::{App, Content, Focus, Mode, Narrowing, RowKey};
use crate::commands::{Command, View};
use crate::tui::{Effect, Outlet, Pace, Read};

impl App {
    pub(super) fn run(&mut self, command: Command, argument: &str) {
        self.typed_while_waiting = false;
        self.history.note(&self.list.search);
        self.list.hold_selection();
        if self.focus == Focus::Transcript && self.run_in_transcript(command) {
            return;
        }
        if let Err(error) = self.try_run(command, argument) {
            self.fail(error);
        }
    }

    fn try_run(&mut self, command: Command, argument: &str) -> Result<()> {
        let page = self.layout.list_rows().height.saturating_sub(4).max(1) as isize;
        match command {
            Command::Up => self.move_selection(-1),
            Command::Down => self.move_selection(1),
            Command::PageUp => self.move_selection(-page),
            Command::PageDown => self.move_selection(page),
            Command::HalfUp => self.move_selection(-(page / 2).max(1)),
            Command::HalfDown => self.move_selection((page / 2).max(1)),
            Command::First => self.move_selection(isize::MIN),
            Command::Last if self.view.lists_conversations() => self.list.select_last(),
            Command::Last => self.move_selection(isize::MAX),
            // With one pane, the first press shows the hit that the transcript is at.
            Command::NextHit | Command::PreviousHit if self.layout.transcript.is_empty() => {
                self.run(Command::SwitchPane, "")
            }
            Command::NextHit | Command::PreviousHit => {
                self.reading.iter_mut().for_each(|reading| reading.step_hit(command == Command::NextHit))
            }
            Command::Back => self.step_back(),
            Command::SwitchPane if self.focus == Focus::Transcript => self.focus = Focus::List,
            Command::SwitchPane if self.view == View::Stats => self.charts_cost = !self.charts_cost,
            Command::NextView => {
                let next = View::TABS.iter().skip_while(|view| **view != self.view).nth(1);
                self.open_view(next.copied().unwrap_or(View::Sessions));
            }
            Command::Palette => {
                self.prompt.set(Mode::Command, "/");
                self.update_palette();
            }
            Command::Here => {
                self.list.here = self.list.here.is_none().then(|| self.environment.workspace().to_owned());
                self.restart_list(self.list.selected_key());
            }
            Command::Sessions => self.sessions(argument),
            Command::Pinned => self.open_view(View::Pinned),
            Command::Archived => self.open_view(View::Archived),
            Command::Stats => self.show_stats(argument)?,
            Command::Shorter | Command::Longer => self.change_period(command == Command::Longer),
            Command::Activity => self.show_activity(argument)?,
            Command::Jobs => self.open_view(View::Jobs),
            Command::Files => self.show_tool_uses(View::Files, argument),
            Command::Ran => self.show_tool_uses(View::Commands, argument),
            Command::Sort => self.sort(argument)?,
            Command::Group => self.group(argument)?,
            Command::OpenView => self.open_saved_view(argument)?,
            Command::SaveView => self.save_view(argument)?,
            Command::DeleteView => self.set_view(argument, None)?,
            Command::Space => self.open_view(View::Space),
            Command::Secrets => self.open_view(View::Secrets),
            Command::Trash => self.open_view(View::Trash),
            Command::Doctor => self.open_view(View::Doctor),
            Command::Enter if !self.view.lists_conversations() => self.follow_entry(),
            Command::Profile => self.choose_profile(argument)?,
            Command::Host => self.choose_hosts(argument)?,
            Command::Status => self.ask(Read::Status(self.current_source()?), Pace::Now),
            Command::Help => self.show("Help", Content::Help),
            Command::Repaint => {
                self.apply(Effect::Repaint);
                self.quick_check_due = true;
                self.reload(Pace::Now);
            }
            Command::Suspend => self.apply(Effect::Suspend),
            Command::Quit => self.apply(Effect::Quit(Vec::new())),
            _ => self.act(command, argument),
        }
        Ok(())
    }

    /// Returns whether the command was one of the pager's.
    fn run_in_transcript(&mut self, command: Command) -> bool {
        let Some(reading) = &mut self.reading else { return false };
        let page = reading.page_lines();
        match command {
            Command::Up => reading.scroll(-1),
            Command::Down => reading.scroll(1),
            Command::PageUp => reading.scroll(-page),
            Command::PageDown => reading.scroll(page),
            Command::HalfUp => reading.scroll(-(page / 2).max(2)),
            Command::HalfDown => reading.scroll((page / 2).max(2)),
            Command::First => reading.go_to_start(),
            Command::Last => reading.go_to_end(),
            Command::NextItem => reading.step(true),
            Command::PreviousItem => reading.step(false),
            Command::Fold => reading.toggle_fold(),
            Command::FoldAll => reading.toggle_all_folds(),
            Command::Find => self.prompt.set(Mode::Find, ""),
            Command::Reply => {
                self.prompt.set(Mode::Command, "/ask ");
                self.update_palette();
            }
            Command::NextPrompt | Command::PreviousPrompt => {
                reading.step_prompt(command == Command::NextPrompt)
            }
            Command::NextCode | Command::PreviousCode => reading.pick(command == Command::NextCode),
            Command::Raw => reading.toggle_raw(),
            Command::Wide => self.is_wide = !self.is_wide,
            Command::Copy => self.take_current(Outlet::Clipboard),
            Command::EditMessage => self.take_current(Outlet::Editor),
            Command::Back if reading.picked().is_some() => reading.unpick(),
            _ => return false,
        }
        true
    }

    pub(super) fn move_selection(&mut self, rows: isize) {
        if self.view.lists_conversations() {
            self.list.move_by(rows);
        } else if let Some(report) = self.report_mut() {
            report.move_by(rows);
        }
    }

    /// Undoes the innermost thing that the user has stepped into.
    fn step_back(&mut self) {
        if self.tasks > 0 {
            return self.apply(Effect::StopTasks);
        }
        if self.notice.take().is_some() {
            return;
        }
        if self.focus == Focus::Transcript {
            // The marks of the list's own search go with that search.
            let search = &self.list.answered;
            let finding = self.reading.as_mut().and_then(|it| it.finding.take_if(|it| it.text != *search));
            if finding.is_none() {
                self.focus = Focus::List;
                // It was opened from a report, to which Esc leads back.
                if self.list.narrowing.as_ref().is_some_and(|it| it.message.is_some()) {
                    self.step_back();
                }
            }
        } else if !self.prompt.text().is_empty() {
            // What the search found stays selected, ready for a command.
            self.prompt.before_search = self.list.selected_key().or(self.prompt.before_search.take());
            self.enter_search("");
        } else if !self.list.marked.is_empty() {
            self.list.marked.clear();
        } else if let Some(Narrowing { from: (view, row, line), .. }) = self.list.narrowing.take() {
            (self.view, self.report_line) = (view, line);
            self.restart_list(row);
            self.load_report(Pace::Now);
        } else if self.view != View::Sessions {
            self.open_view(View::Sessions);
        } else if self.list.here.take().is_some() {
            self.restart_list(self.list.selected_key());
        } else if self.purpose == crate::tui::Purpose::Pick {
            self.apply(Effect::Quit(Vec::new()));
        }
    }

    pub(super) fn open_view(&mut self, view: View) {
        let mut was_narrowed = self.list.narrowing.take().is_some();
        if !view.lists_conversations() {
            was_narrowed |= !std::mem::take(&mut self.list.search).is_empty();
            self.close_prompt();
        }
        let filter = self.list.filter(&self.base_filter, self.view);
        (self.report, self.report_line) = (None, 0);
        (self.view, self.focus, self.notice) = (view, Focus::List, None);
        if was_narrowed || filter != self.list.filter(&self.base_filter, view) {
            self.list.marked.clear();
            self.list.restart(None);
        }
        self.reload(Pace::Now);
    }

    pub(super) fn search_for(&mut self, search: String) {
        if search == self.list.search {
            return;
        }
        if self.list.search.is_empty() {
            self.prompt.before_search = self.list.selected_key();
        }
        self.list.narrowing.take_if(|narrowing| matches!(narrowing.within, Within::Family(..)));
        if self.vocabulary.is_none() {
            self.vocabulary = Some(Default::default());
            self.ask(Read::Vocabulary(self.sources.clone()), Pace::Now);
        }
        if !self.view.lists_conversations() {
            self.view = View::Sessions;
        }
        // One that is erased letter by letter was a slip.
        if search.is_empty() && self.list.search.chars().count() > 1 {
            self.history.note(&self.list.search);
        }
        let select = if search.is_empty() { self.prompt.before_search.take() } else { None };
        (self.list.search, self.notice) = (search, None);
        self.restart_list(select);
    }

    /// Steps into some of the conversations. Esc leads back out.
    pub(super) fn narrow(&mut self, label: String, within: Within, select: Option<RowKey>) {
        let here = (self.view, self.list.selected_key(), self.report().map_or(0, |report| report.selected));
        let from = self.list.narrowing.take().map_or(here, |outer| outer.from);
        self.list.narrowing = Some(Narrowing { label, within, from, message: None });
        self.list.search.clear();
        self.close_prompt();
        if !self.view.lists_conversations() {
            self.view = View::Sessions;
        }
        self.focus = Focus::List;
        self.restart_list(select);
    }

    pub(super) fn restart_list(&mut self, select: Option<RowKey>) {
        self.list.restart(select);
        self.load_list(Pace::Now);
    }

    /// `/sessions`, with the words that Hermes' command takes.
    fn sessions(&mut self, argument: &str) {
        let search = match argument.split_once(' ').unwrap_or((argument, "")) {
            ("" | "list" | "ls" | "browse" | "all" | "full", "") => "",
            ("search" | "find", text) => text.trim(),
            _ => return self.run(Command::Resume, argument),
        };
        self.open_view(View::Sessions);
        self.enter_search(search);
    }

    /// As if the user had typed it.
    pub(super) fn enter_search(&mut self, search: &str) {
        self.prompt.set(Mode::Search, search);
        self.search_for(search.to_owned());
    }
}
