//! The frame around a pane, and the states that stand in for its content.

use petasos::Error;
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph};

use crate::theme::Theme;
use crate::{render, text, wording};

/// A rounded border with a title at the left and, if there is room, a detail at the right.
pub fn border(area: Rect, title: &str, detail: &str, focused: bool, theme: Theme) -> Block<'static> {
    let (rule, room) = (theme.border(focused), usize::from(area.width).saturating_sub(6));
    let title = text::cut(title, room);
    let detail = Some(text::one_line(detail))
        .filter(|it| !it.is_empty() && text::width(it) + text::width(&title) + 3 <= room);
    let title = Span::styled(format!(" {title} "), Style::reset().bold());
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(rule)
        .title(vec![Span::styled("─", rule), title]);
    match detail {
        Some(detail) => block.title(label(&detail, rule, theme)),
        None => block,
    }
}

/// Faint text that sits in a border, at its right.
pub fn label(text: &str, rule: Style, theme: Theme) -> Line<'static> {
    Line::from(vec![Span::styled(format!(" {text} "), theme.faint()), Span::styled("─", rule)])
        .right_aligned()
}

/// A thumb on the right border, `progress` of the way down.
pub fn scrollbar(frame: &mut Frame, area: Rect, progress: f64, style: Style) {
    let Some(track) = area.height.checked_sub(3).filter(|_| area.width > 0) else { return };
    let at = (area.right() - 1, area.y + 1 + (f64::from(track) * progress.clamp(0.0, 1.0)).round() as u16);
    if let Some(cell) = frame.buffer_mut().cell_mut(at) {
        cell.set_symbol("┃").set_style(style);
    }
}

/// A headline with paragraphs under it, in the middle of a pane.
pub fn message(frame: &mut Frame, area: Rect, headline: Span, details: &[Span]) {
    let area = area.inner(Margin::new(2, 1));
    let width = area.width.min(72).into();
    let mut lines = render::wrap(&[headline], width);
    for detail in details {
        lines.push(Line::default());
        lines.extend(render::wrap(std::slice::from_ref(detail), width));
    }
    let above = area.height.saturating_sub(lines.len() as u16) * 2 / 5;
    frame.render_widget(
        Paragraph::new(lines).centered(),
        Rect { y: area.y + above, height: area.height - above, ..area },
    );
}

pub fn empty(frame: &mut Frame, area: Rect, headline: &str, advice: &str, theme: Theme) {
    let advice: Vec<_> = advice.lines().map(|line| Span::styled(line, theme.faint())).collect();
    message(frame, area, Span::styled(headline, Style::new().bold()), &advice);
}

pub fn loading(frame: &mut Frame, area: Rect, theme: Theme) {
    message(frame, area, Span::styled("Reading…", theme.faint()), &[]);
}

pub fn failure(frame: &mut Frame, area: Rect, error: &Error, theme: Theme) {
    let cause = error.cause().map(|cause| Span::raw(cause.to_owned()));
    let hint = wording::advice(error.advice()).map(|hint| Span::styled(hint, theme.accent()));
    let details: Vec<_> = cause.into_iter().chain(hint).collect();
    message(frame, area, Span::styled(format!("✗ {}", error.message()), theme.error().bold()), &details);
}
