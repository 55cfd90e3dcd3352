//! The lines around the panes: the header, the banner and the input line.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::hints::hints;
use crate::tui::app::{App, Mode};
use crate::{text, wording};

pub fn header(frame: &mut Frame, app: &App) {
    let (theme, area) = (app.theme, app.layout.header);
    frame.render_widget(Span::styled(" petasos", theme.hermes()), area);
    for (view, label, area) in &app.layout.tabs {
        let style = if *view == app.view { theme.selected().reversed() } else { Style::new() };
        frame.render_widget(Span::styled(format!(" {label} "), style), *area);
    }
    let profile = text::cut(&app.place_shown(), 24);
    let access = if app.writes > 0 {
        Some(Span::styled("writing", theme.warning().bold()))
    } else {
        (app.has_slow_read || app.tasks > 0).then(|| Span::styled("reading…", theme.accent()))
    };
    let holder = app.holder.as_ref().map(|holder| match &holder.name {
        _ if holder.is_hermes() => Span::styled("Hermes is running", theme.good()),
        name => Span::styled(
            format!("open in {}", text::cut(name.as_deref().unwrap_or("another process"), 20)),
            theme.faint(),
        ),
    });
    let room = usize::from(
        area.right().saturating_sub(app.layout.tabs.last().map_or(0, |(_, _, tab)| tab.right()) + 2),
    );
    let mut facts: Vec<_> = holder
        .into_iter()
        .chain([Span::styled(profile, theme.faint())])
        .chain(access)
        .map(|it| vec![it])
        .collect();
    let joined = |facts: &[Vec<Span<'static>>]| Line::from(facts.join(&Span::styled(" · ", theme.faint())));
    // Whether petasos is reading or writing is the last thing to go.
    while joined(&facts).width() > room && !facts.is_empty() {
        facts.remove(0);
    }
    frame.render_widget(joined(&facts).right_aligned(), Rect { width: area.width.saturating_sub(1), ..area });
}

pub fn banner(frame: &mut Frame, app: &App) {
    frame.render_widget(Paragraph::new(app.layout.banner_lines.clone()), app.layout.banner);
}

pub fn prompt(frame: &mut Frame, app: &App) {
    let (theme, area, typed) = (app.theme, app.layout.prompt, app.prompt.text());
    let sign = if app.prompt.mode == Mode::Find { " find › " } else { " › " };
    let placeholder = placeholder(app).filter(|_| typed.is_empty() || !app.is_typing());
    let wanted = text::width(sign) + text::width(placeholder.as_deref().unwrap_or(typed)) + 3;
    let hints = hints(app, usize::from(area.width).saturating_sub(wanted + 1));
    let (start, end) = (text::width(sign) as u16, area.width.saturating_sub(hints.width() as u16 + 2));
    let field = Rect { x: area.x + start, width: end.saturating_sub(start), ..area }.intersection(area);

    frame.render_widget(
        Span::styled(sign, if app.is_typing() { theme.selected() } else { theme.faint() }),
        area,
    );
    frame.render_widget(hints.right_aligned(), Rect { width: area.width.saturating_sub(1), ..area });
    match placeholder {
        Some(placeholder) => {
            frame.render_widget(Span::styled(placeholder, theme.faint()), field);
            if app.is_typing() && app.modal.is_none() && !field.is_empty() {
                frame.set_cursor_position(field.as_position());
            }
        }
        None if field.is_empty() => {}
        None => frame.render_widget(&app.prompt.editor, field),
    }
}

fn placeholder(app: &App) -> Option<String> {
    Some(match (&app.progress, app.prompt.mode) {
        (Some(progress), Mode::Search) => wording::progress(progress),
        (None, Mode::Search) if app.writes > 0 && app.holder.is_some() => "waiting for the store…".to_owned(),
        (None, Mode::Search) if app.tasks > 0 => "working…".to_owned(),
        (_, Mode::Search) if app.is_typing() => "type to search, / for commands".to_owned(),
        (_, Mode::Search) => text::cut(app.prompt.text(), 24),
        _ => return None,
    })
}
