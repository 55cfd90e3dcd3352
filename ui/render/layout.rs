//! One part of an item as lines.

use petasos::Clock;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::card::{Head, Item, diff_sign};
use super::markdown::{self, Painter};
use super::wrap::{spread, wrap};
use crate::theme::Theme;
use crate::{format, text};

/// What a transcript is laid out for.
#[derive(Clone, Debug)]
pub struct Page {
    pub width: usize,
    pub theme: Theme,
    pub clock: Clock,
    /// Speech is shown as it is stored, with its markup.
    pub raw: bool,
    /// The code or command that is set apart to be copied, and the message that has it.
    pub picked: Option<(i64, String)>,
}

impl Page {
    pub fn new(width: usize, theme: Theme, clock: &Clock) -> Self {
        Self { width, theme, clock: clock.clone(), raw: false, picked: None }
    }

    fn picked_in(&self, item: &Item) -> Option<&str> {
        self.picked.as_ref().filter(|(message, _)| *message == item.message_id).map(|(_, text)| text.as_str())
    }

    /// Whether a line that was laid out here shows what is picked.
    pub fn shows_picked(line: &Line) -> bool {
        line.spans.iter().any(|span| {
            span.content == markdown::PICKED_BAR || span.style.add_modifier.contains(Modifier::REVERSED)
        })
    }

    /// Part 0 is the head, and the chunks follow. There is always at least one line.
    pub fn lay_out(&self, item: &Item, part: usize, open: bool, painter: &mut Painter) -> Vec<Line<'static>> {
        let Some(chunk) = part.checked_sub(1).and_then(|index| item.chunks.get(index)) else {
            return item.spaced.then(Line::default).into_iter().chain(self.head(item, open)).collect();
        };
        let source = &item.text[chunk.bytes.clone()];
        if item.is_fold() {
            let mut offset = chunk.bytes.start;
            let styled = |line| {
                let at = offset;
                offset += str::len(line);
                let style = match (&item.head, diff_sign(line)) {
                    (Head::Reasoning, _) => Style::new().italic(),
                    (Head::Tool { diff, .. }, Some('+')) if diff.contains(&at) => self.theme.good(),
                    (Head::Tool { diff, .. }, Some(_)) if diff.contains(&at) => self.theme.error(),
                    _ => Style::new(),
                };
                Span::styled(line, style)
            };
            let spans: Vec<_> =
                source.strip_suffix('\n').unwrap_or(source).split_inclusive('\n').map(styled).collect();
            let lines = wrap(&spans, self.width.saturating_sub(2));
            let bar = Span::styled("│ ", self.theme.faint());
            return lines
                .into_iter()
                .map(|line| [bar.clone()].into_iter().chain(line.spans).collect())
                .collect();
        }
        if self.raw {
            return wrap(&[source.strip_suffix('\n').unwrap_or(source).into()], self.width);
        }
        let fence = chunk.open_fence.clone().map_or("", |line| item.text[line].trim_start());
        let is_typed = matches!(&item.head, Head::Speech { role, .. } if role == "user");
        let render = if is_typed { markdown::render_as_typed } else { markdown::render };
        let lines = render(&format!("{fence}{source}"), self, self.picked_in(item), painter);
        // A text can be all markup, as an empty code block is.
        if lines.is_empty() { wrap(&[source.into()], self.width) } else { lines }
    }

    fn head(&self, item: &Item, open: bool) -> Vec<Line<'static>> {
        let (theme, faint) = (self.theme, self.theme.faint());
        let arrow = if open { "▾" } else { "▸" };
        let rule = |label: String, style| {
            let rest = "─".repeat(self.width.saturating_sub(text::width(&label)));
            spread(vec![Span::styled(label + &rest, style)], vec![], self.width)
        };
        let line = match &item.head {
            Head::Speech { role, at, attachments } => {
                let name = match role.as_str() {
                    "user" => Span::styled("you", theme.you()),
                    "assistant" => Span::styled("hermes", theme.hermes()),
                    other => Span::styled(other, faint.bold()),
                };
                let time = at.map_or("time unknown".into(), |at| format::moment(at, &self.clock));
                let placeholders = attachments
                    .iter()
                    .map(|it| Span::styled(text::cut(it, self.width), theme.accent()).into());
                return [spread(vec![name], vec![Span::styled(time, faint)], self.width)]
                    .into_iter()
                    .chain(placeholders)
                    .collect();
            }
            Head::Reasoning => {
                let start = item.text.lines().next().filter(|_| !open).unwrap_or_default();
                let head = Span::styled(format!("{arrow} thinking  "), faint);
                spread(vec![head, Span::styled(start, faint.italic())], vec![], self.width)
            }
            Head::Tool { name, gist, size, failed, command, .. } => {
                let is_picked = command.is_some() && command.as_deref() == self.picked_in(item);
                let left = vec![
                    Span::styled(format!("{arrow} {name}  "), theme.warning()),
                    Span::styled(gist, if is_picked { theme.accent().reversed() } else { faint }),
                ];
                let style = if *failed { theme.error() } else { faint };
                spread(left, vec![Span::styled(size, style)], self.width)
            }
            Head::Notice { name, error } => {
                let start =
                    error.as_deref().or(item.text.lines().next()).filter(|_| !open).unwrap_or_default();
                let style = if error.is_some() { theme.error() } else { faint };
                let head = Span::styled(format!("{arrow} {name}  "), style);
                spread(vec![head, Span::styled(start, style)], vec![], self.width)
            }
            Head::Compaction => rule(format!("── {arrow} earlier turns were summarised here "), faint),
            Head::Fork(parent) => {
                rule(format!("── branched here from “{}” ", text::cut(parent, 40)), theme.accent())
            }
        };
        vec![line]
    }
}
