//! What can lie over the screen and take the keys.

use crossterm::event::{KeyCode, KeyEvent};

use super::App;
use crate::tui::commands::Command;
use crate::tui::job::{Question, Task};
use crate::tui::screens::overlay;

pub struct Modal {
    pub title: String,
    pub content: Content,
    pub scroll: usize,
    /// Off while keys seem to be meant for the input line. The first Enter then only turns it on.
    pub armed: bool,
}

pub enum Content {
    Help,
    /// Names and their values.
    Facts(Vec<(String, String)>),
    Paragraphs(Vec<String>),
    /// Paragraphs, and the task that a yes starts.
    Question {
        text: Vec<String>,
        yes: &'static str,
        task: Box<Task>,
    },
}

impl App {
    pub(super) fn show(&mut self, title: impl Into<String>, content: Content) {
        self.modal = Some(Modal { title: title.into(), content, scroll: 0, armed: true });
    }

    /// Asks before `task` starts. `yes` says what it will do.
    pub(super) fn confirm(
        &mut self,
        title: impl Into<String>,
        text: Vec<String>,
        yes: &'static str,
        task: Task,
    ) {
        self.show(title, Content::Question { text, yes, task: task.into() });
    }

    pub(super) fn put(&mut self, question: Question) {
        self.confirm(question.title, question.text, question.yes, *question.task);
        self.modal.iter_mut().for_each(|modal| modal.armed = !self.typed_while_waiting);
    }

    pub(super) fn on_modal_key(&mut self, key: KeyEvent, command: Option<Command>) {
        let Some(modal) = self.modal.take() else { return };
        let page = self.layout.body.height.saturating_sub(4).max(1) as isize;
        match (modal.content, key.code, command) {
            (Content::Question { task, .. }, KeyCode::Enter | KeyCode::Char('y' | 'Y'), _) if modal.armed => {
                self.start(*task)
            }
            (content @ Content::Question { .. }, KeyCode::Enter, _) => {
                self.modal = Some(Modal { content, armed: true, ..modal })
            }
            (_, KeyCode::Enter | KeyCode::Esc | KeyCode::Char('n' | 'N' | 'q'), _)
            | (.., Some(Command::Help | Command::Back)) => {}
            (content, ..) => {
                let armed = modal.armed && !matches!(key.code, KeyCode::Char(_));
                self.modal = Some(Modal { content, armed, ..modal });
                match command {
                    Some(Command::Up) => self.scroll_modal(-1),
                    Some(Command::Down) => self.scroll_modal(1),
                    Some(Command::PageUp | Command::HalfUp) => self.scroll_modal(-page),
                    Some(Command::PageDown | Command::HalfDown) => self.scroll_modal(page),
                    Some(Command::First) => self.scroll_modal(isize::MIN),
                    Some(Command::Last) => self.scroll_modal(isize::MAX),
                    Some(command @ (Command::Quit | Command::Suspend)) => self.run(command, ""),
                    _ => {}
                }
            }
        }
    }

    pub(super) fn scroll_modal(&mut self, lines: isize) {
        let hidden = self.modal.as_ref().map_or(0, |modal| overlay::Sheet::of(modal, self).hidden_lines());
        let Some(modal) = &mut self.modal else { return };
        modal.scroll = modal.scroll.saturating_add_signed(lines).min(hidden);
    }
}
