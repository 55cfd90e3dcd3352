//! The transcript pane.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::pane;
use crate::commands::Command;
use crate::tui::RowKind;
use crate::tui::app::{App, Focus};
use crate::{text, wording};

pub fn draw(frame: &mut Frame, app: &App) {
    let (area, theme) = (app.layout.transcript, app.theme);
    let Some(reading) = app.reading.as_ref().filter(|_| !area.is_empty()) else { return };
    let (row, focused) = (reading.row(), app.focus == Focus::Transcript);
    let rule = theme.border(focused);
    let title = text::cut(
        if row.label().is_empty() { &row.id } else { row.label() },
        (usize::from(area.width) * 3 / 5).max(30),
    );
    let mut border = pane::border(area, &title, &wording::facts(row), focused, theme);
    let place =
        reading.prompt_number().filter(|_| focused).map(|(nth, all)| format!("prompt {nth} of {all}"));
    let last = reading.finding.as_ref().map_or(row.id.clone(), |finding| {
        // The search has listed this row without a matching message.
        let is_by_title = finding.text == app.list.answered
            && app.list.selected().is_some_and(|it| matches!(it.kind, RowKind::Plain));
        let summary = finding.summary(if is_by_title { "is in the title or details" } else { "no match" });
        format!("“{}” {summary}", text::cut(&finding.text, 24))
    });
    let foot = [reading.is_raw().then(|| "raw".to_owned()), place, Some(last)]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" · ");
    let (room, foot) = (
        usize::from(area.width).saturating_sub(text::width(&foot) + 10),
        text::cut(&foot, usize::from(area.width).saturating_sub(6)),
    );
    border = border.title_bottom(pane::label(&foot, rule, theme));
    let error = row.error.as_ref().map(|error| (format!("✗ {error}"), theme.error()));
    if let Some((note, style)) =
        error.or(row.note.clone().map(|note| (note, theme.warning()))).filter(|_| room > 8)
    {
        border = border.title_bottom(vec![
            Span::styled("─", rule),
            Span::styled(format!(" {} ", text::cut(&note, room)), style),
        ]);
    }
    frame.render_widget(border, area);

    let text = app.layout.transcript_text();
    let below = Rect {
        y: text.y + text.height.min(reading.lines.len() as u16),
        height: app.layout.streamed.len() as u16,
        ..text
    };
    frame.render_widget(Paragraph::new(app.layout.streamed.clone()), below);
    match &reading.failure {
        _ if reading.lines.is_empty() && !below.is_empty() => return,
        Some(error) if reading.lines.is_empty() => return pane::failure(frame, area, error, theme),
        _ if reading.is_loading() => return pane::loading(frame, area, theme),
        _ if reading.lines.is_empty() => {
            let advice = format!("{} still resumes this conversation.", app.keys.in_prose(Command::Enter));
            return pane::empty(frame, area, "No messages", &advice, theme);
        }
        _ => {}
    }
    // The blank line above an item is no part of what the cursor marks.
    let first_marked =
        reading.lines.iter().position(|it| Some(it.item) == reading.cursor && it.line.width() > 0);
    let lines = reading.lines.iter().enumerate().map(|(index, it)| {
        let marked =
            focused && Some(it.item) == reading.cursor && first_marked.is_some_and(|first| index >= first);
        [Span::styled(if marked { "▌" } else { " " }, theme.accent())]
            .into_iter()
            .chain(it.line.spans.clone())
            .collect()
    });
    let with_gutter = Rect { x: text.x.saturating_sub(1), width: text.width + 1, ..text };
    frame.render_widget(Paragraph::new(lines.collect::<Vec<Line>>()), with_gutter);
    if let Some(progress) = reading.progress() {
        pane::scrollbar(frame, area, progress, rule);
    }
}
