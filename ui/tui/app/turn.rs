//! A turn that runs from the browser: the part of it that the store does not have yet, and the gateway's questions.

use std::collections::VecDeque;

use petasos::model::Key;
use petasos::service::{Event, Source};
use petasos::turn::Approval;
use ratatui::text::{Line, Span};

use super::{App, Content};
use crate::theme::Role;
use crate::tui::{Question, Target, Task};
use crate::{render, text};

/// More than this never fits on the screen.
const KEPT_BYTES: usize = 16 << 10;

pub struct Turn {
    conversation: Key,
    source: Source,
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
        self.turns.retain(|it| it.conversation != *conversation);
        let is_approval = |content: &Content| matches!(content, Content::Question(it) if matches!(*it.task, Task::Approve(..)));
        self.modal.take_if(|modal| self.turns.is_empty() && is_approval(&modal.content));
    }

    /// It comes by itself, so a key that was meant for something else must not allow the command.
    pub(super) fn ask_for_approval(&mut self) {
        let next = |turn: &mut Turn| Some((turn.source.clone(), turn.approvals.pop_front()?));
        let Some((source, approval)) = self.turns.iter_mut().filter(|_| self.modal.is_none()).find_map(next)
        else {
            return;
        };
        let text =
            vec![approval.command.clone(), format!("Hermes asks because of this: {}.", approval.reason)];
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
        let mut lines = vec![Line::default(), Line::styled("hermes", self.theme.tint(Role::Hermes).bold())];
        match &turn.tool {
            Some(tool) => lines.push(Line::styled(text::cut(&format!("● {tool}"), width), self.theme.good())),
            None => lines.extend(render::wrap(&[Span::raw(turn.text.trim_start())], width)),
        }
        lines.split_off(lines.len().saturating_sub(most))
    }
}
