//! One part of an item as lines.

use petasos::Clock;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::card::{Head, Item};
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
}

impl Page {
    /// Part 0 is the head, and the chunks follow. There is always at least one line.
    pub fn lay_out(&self, item: &Item, part: usize, open: bool, painter: &mut Painter) -> Vec<Line<'static>> {
        let Some(chunk) = part.checked_sub(1).and_then(|index| item.chunks.get(index)) else {
            return item.spaced.then(Line::default).into_iter().chain(self.head(item, open)).collect();
        };
        let source = &item.text[chunk.bytes.clone()];
        if item.is_fold() {
            let style = if let Head::Reasoning = item.head { Style::new().italic() } else { Style::new() };
            let lines = wrap(
                &[Span::styled(source.strip_suffix('\n').unwrap_or(source), style)],
                self.width.saturating_sub(2),
            );
            let bar = Span::styled("│ ", self.theme.faint());
            return lines
                .into_iter()
                .map(|line| [bar.clone()].into_iter().chain(line.spans).collect())
                .collect();
        }
        let fence = chunk.open_fence.clone().map_or("", |line| item.text[line].trim_start());
        let is_typed = matches!(&item.head, Head::Speech { role, .. } if role == "user");
        let render = if is_typed { markdown::render_as_typed } else { markdown::render };
        let lines = render(&format!("{fence}{source}"), self.width, self.theme, painter);
        // Markdown can swallow a text whole, as it does a link's definition.
        if lines.is_empty() { wrap(&[source.into()], self.width) } else { lines }
    }

    fn head(&self, item: &Item, open: bool) -> Vec<Line<'static>> {
        let (theme, faint) = (self.theme, self.theme.faint());
        let arrow = if open { "▾" } else { "▸" };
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
            Head::Tool { name, gist, size, failed } => {
                let left = vec![
                    Span::styled(format!("{arrow} {name}  "), theme.warning()),
                    Span::styled(gist, faint),
                ];
                let style = if *failed { theme.error() } else { faint };
                spread(left, vec![Span::styled(size, style)], self.width)
            }
            Head::Compaction => {
                let label = format!("── {arrow} earlier turns were summarised here ");
                let rule = "─".repeat(self.width.saturating_sub(text::width(&label)));
                spread(vec![Span::styled(label + &rule, faint)], vec![], self.width)
            }
        };
        vec![line]
    }
}
