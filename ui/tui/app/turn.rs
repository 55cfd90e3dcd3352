//! A turn that runs from the browser: the part of it that the store does not have yet, and the gateway's questions.

use std::collections::VecDeque;

use petasos::model::Key;
use petasos::service::{Event, Source};
use petasos::turn::Approval;
use ratatui::text::{Line, Span};

use super::{App, Content};
use crate::theme::Role;
use crate::tui::{Question, Target, Task};
use crate::{render, text, wording};

/// More than this never fits on the screen.
const KEPT_BYTES: usize = 16 << 10;

pub struct Turn {
    conversation: Key,
    name: String,
    source: Source,
    /// One of its questions is on the screen.
    is_asking: bool,
    /// Since the last tool call.
    text: String,
    tool: Option<String>,
    approvals: VecDeque<Approval>,
}

impl App {
    pub(super) fn on_turn_event(&mut self, target: &Target, event: Event) {
        let conversation = target.row.key();
        if !self.turns.iter().any(|it| it.conversation == conversation) {
            let (text, tool, approvals) = Default::default();
            self.turns.push(Turn {
                conversation: conversation.clone(),
                name: wording::quoted(&target.row),
                is_asking: false,
                source: target.source.clone(),
                text,
                tool,
                approvals,
            });
        }
        let Some(turn) = self.turns.iter_mut().find(|it| it.conversation == conversation) else { return };
        match event {
            Event::Text(piece) => {
                turn.text += &piece;
                turn.text.drain(..turn.text.floor_char_boundary(turn.text.len().saturating_sub(KEPT_BYTES)));
            }
            Event::ToolCall { name, summary } => {
                (turn.text, turn.tool) = (String::new(), Some(format!("{name}  {summary}")))
            }
            Event::ToolResult { .. } => turn.tool = None,
            Event::Approval(approval) => turn.approvals.push_back(approval),
            _ => {}
        }
    }

    pub(super) fn on_turn_ended(&mut self, conversation: &Key) {
        let was_asking = self.turns.iter().any(|it| it.conversation == *conversation && it.is_asking);
        self.turns.retain(|it| it.conversation != *conversation);
        let is_approval = |content: &Content| matches!(content, Content::Question(it) if matches!(*it.task, Task::Approve(..)));
        self.modal.take_if(|modal| was_asking && is_approval(&modal.content));
    }

    /// It comes by itself, so a key that was meant for something else must not allow the command.
    pub(super) fn ask_for_approval(&mut self) {
        if self.modal.is_some() {
            return;
        }
        self.turns.iter_mut().for_each(|turn| turn.is_asking = false);
        let Some(turn) = self.turns.iter_mut().find(|turn| !turn.approvals.is_empty()) else { return };
        let (source, Some(approval)) = (turn.source.clone(), turn.approvals.pop_front()) else { return };
        turn.is_asking = true;
        let text = vec![
            approval.command.clone(),
            format!("Hermes asks for approval in {}. The reason is: {}.", turn.name, approval.reason),
        ];
        let answer = |allow| Task::Approve(source.clone(), approval.clone(), allow);
        self.confirm(Question {
            otherwise: Some(answer(false).into()),
            ..Question::new("Run this command?", text, "run it", answer(true))
        });
        self.modal.iter_mut().for_each(|modal| modal.armed = false);
    }

    /// The lines that go under the open transcript.
    pub(super) fn streamed_lines(&self, width: usize, most: usize) -> Vec<Line<'static>> {
        let turn = self
            .reading
            .as_ref()
            .and_then(|reading| self.turns.iter().find(|it| it.conversation == reading.row().key()));
        let Some(turn) = turn.filter(|it| it.tool.is_some() || !it.text.trim().is_empty()) else {
            return Vec::new();
        };
        let mut lines = vec![Line::default()];
        match &turn.tool {
            Some(tool) => {
                lines.push(Line::styled(text::cut(&format!("● running {tool}"), width), self.theme.good()))
            }
            None => {
                lines.push(Line::styled("hermes", self.theme.tint(Role::Hermes).bold()));
                lines.extend(render::wrap(&[Span::raw(turn.text.trim_start())], width));
            }
        }
        lines.split_off(lines.len().saturating_sub(most))
    }
}
