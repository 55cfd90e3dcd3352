//! What can lie over the screen and take the keys.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;

use super::{App, help};
use crate::commands::Command;
use crate::render;
use crate::tui::Question;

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
    /// Laid out for the whole width.
    Lines(Vec<Line<'static>>),
    Question(Question),
}

impl App {
    pub(super) fn show(&mut self, title: impl Into<String>, content: Content) {
        self.modal = Some(Modal { title: title.into(), content, scroll: 0, armed: true });
    }

    /// Asks before a task starts, in answer to the key that was just pressed.
    pub(super) fn confirm(&mut self, question: Question) {
        self.show(question.title.clone(), Content::Question(question));
    }

    /// The same for a question that comes while the user may be typing something else.
    pub(super) fn put(&mut self, question: Question) {
        self.confirm(question);
        self.modal.iter_mut().for_each(|modal| modal.armed = !self.typed_while_waiting);
    }

    pub(super) fn on_modal_key(&mut self, key: KeyEvent, command: Option<Command>) {
        let Some(modal) = self.modal.take() else { return };
        let page = self.layout.body.height.saturating_sub(4).max(1) as isize;
        match (modal.content, key.code, command) {
            (Content::Question(question), KeyCode::Enter | KeyCode::Char('y' | 'Y'), _) if modal.armed => {
                self.start(*question.task)
            }
            (content @ Content::Question(_), KeyCode::Enter, _) => {
                self.modal = Some(Modal { content, armed: true, ..modal })
            }
            (content, KeyCode::Enter | KeyCode::Esc | KeyCode::Char('n' | 'N' | 'q'), _)
            | (content, _, Some(Command::Help | Command::Back)) => {
                if let Content::Question(Question { otherwise: Some(task), .. }) = content {
                    self.start(*task);
                }
            }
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
        let hidden = self.modal.as_ref().map_or(0, |modal| Sheet::of(modal, self).hidden_lines());
        let Some(modal) = &mut self.modal else { return };
        modal.scroll = modal.scroll.saturating_add_signed(lines).min(hidden);
    }
}

/// A modal's lines, and the area that they get.
pub struct Sheet {
    pub lines: Vec<Line<'static>>,
    pub area: Rect,
}

impl Sheet {
    pub fn of(modal: &Modal, app: &App) -> Self {
        let (body, theme) = (app.layout.body, app.theme);
        let widest = match modal.content {
            Content::Help if usize::from(body.width) >= help::TWO_COLUMNS + 4 => 132,
            Content::Facts(_) => 96,
            Content::Lines(_) => body.width,
            _ => 76,
        };
        let width = widest.min(body.width);
        let room = usize::from(width.saturating_sub(4));
        let lines = match &modal.content {
            Content::Help => help::lines(room, app),
            Content::Lines(lines) => lines.clone(),
            Content::Facts(facts) => help::pairs(facts, room, theme.faint()),
            Content::Paragraphs(text) | Content::Question(Question { text, .. }) => {
                let paragraphs: Vec<_> = text.iter().map(|it| render::wrap(&[it.into()], room)).collect();
                [Line::default()]
                    .into_iter()
                    .chain(paragraphs.join(&Line::default()))
                    .chain([Line::default()])
                    .collect()
            }
        };
        let height = u16::try_from(lines.len() + 2).unwrap_or(u16::MAX).min(body.height);
        Self { lines, area: body.centered(Constraint::Length(width), Constraint::Length(height)) }
    }

    pub fn hidden_lines(&self) -> usize {
        self.lines.len().saturating_sub(self.area.height.saturating_sub(2).into())
    }
}
