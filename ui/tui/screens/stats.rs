//! The Stats view.

use ratatui::Frame;
use ratatui::layout::Margin;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::pane;
use crate::tui::app::App;
use crate::{format, text};

pub fn draw(frame: &mut Frame, app: &App) {
    let (area, theme) = (app.layout.body, app.theme);
    frame.render_widget(pane::border(area, "Stats", "", true, theme), area);
    let stats = match &app.stats {
        None => return pane::loading(frame, area, theme),
        Some(Err(error)) => return pane::failure(frame, area, error, theme),
        Some(Ok(stats)) if stats.sessions == 0 => {
            return pane::empty(frame, area, "Nothing to count yet", "Talk to `hermes` first.", theme);
        }
        Some(Ok(stats)) => stats,
    };
    let figure = |value: String, name: &str| {
        Line::from(vec![
            Span::styled(format!("{value:>10} "), Style::new().bold()),
            Span::raw(name.to_owned()),
        ])
    };
    let mut lines = vec![
        figure(format::count(stats.conversations), "conversations"),
        figure(format::count(stats.archived), "archived"),
        figure(format::count(stats.sessions), "sessions"),
        figure(format::count(stats.messages), "messages"),
        figure(format::bytes(stats.bytes), "on disk"),
        Line::default(),
    ];
    for (source, count) in &stats.by_source {
        let bar = "█".repeat((count * 40).div_ceil(stats.sessions) as usize);
        lines.push(
            vec![
                Span::raw(text::fit(source, 11)),
                Span::styled(bar, theme.accent()),
                Span::raw(format!(" {count}")),
            ]
            .into(),
        );
    }
    frame.render_widget(Paragraph::new(lines), area.inner(Margin::new(2, 2)));
}
