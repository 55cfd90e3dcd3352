//! A report: its totals, its charts, its entries, and the details of the selected one.

use ratatui::Frame;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph};

use super::{charts, pane};
use crate::commands::View;
use crate::theme::Theme;
use crate::tui::app::{App, ReportAreas};
use crate::tui::reports::{Entry, ReportLine, Tone};
use crate::{render, text, wording};

const FIGURE_WIDTH: usize = 10;

pub fn draw(frame: &mut Frame, app: &App) {
    let (area, theme) = (app.layout.body, app.theme);
    let title = app.report().map_or_else(|| format!("{:?}", app.view), |report| report.title.clone());
    let progress = app.report_progress.as_ref().map(wording::progress);
    // The last report stays in sight while another period is read.
    let detail = progress.clone().filter(|_| app.report.is_some()).or(app.waiting_for()).unwrap_or_default();
    frame.render_widget(pane::border(area, &title, &detail, true, theme), area);
    let report = match &app.report {
        None if let Some(step) = progress => {
            let headline = Span::styled(wording::capitalised(&step), theme.faint());
            return pane::message(frame, area, headline, &[]);
        }
        None => return pane::loading(frame, area, theme),
        Some(Err(error)) => return pane::failure(frame, area, error, theme),
        Some(Ok(report)) if report.lines.is_empty() => {
            return pane::empty(frame, area, report.if_empty.0, report.if_empty.1, theme);
        }
        Some(Ok(report)) => report,
    };
    let areas = ReportAreas::of(report, area);
    frame.render_widget(Paragraph::new(areas.totals_lines(report, theme)), areas.totals);
    if let Some(chart) = &report.chart {
        charts::draw(frame, areas.charts, chart, app.charts_cost, theme);
    }

    let (width, height) = (usize::from(areas.entries.width), usize::from(areas.entries.height));
    let top = report.top(height);
    let remarked = report.entries().filter(|(_, entry)| !entry.remark.is_empty());
    let extra = if matches!(app.view, View::Commands | View::Files) { width / 5 } else { 0 };
    let widest = remarked.map(|(_, entry)| text::width(&text::cut(&entry.label, width))).max();
    let label_width = widest.unwrap_or(0).min(width * 3 / 10 + extra);
    let lines = report.lines.iter().enumerate().skip(top).take(height).map(|(at, line)| match line {
        ReportLine::Gap => Line::default(),
        ReportLine::Heading(heading, columns) => render::spread(
            vec![Span::styled(format!(" {heading}"), Style::new().bold())],
            vec![Span::styled(figures(columns, width), theme.faint())],
            width,
        ),
        ReportLine::Entry(entry) => entry_line(entry, at == report.selected, label_width, width, theme),
    });
    frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()), areas.entries);
    if report.lines.len() > height {
        pane::scrollbar(frame, area, top as f64 / (report.lines.len() - height) as f64, theme.accent());
    }

    let details = report.current().into_iter().flat_map(|entry| entry.details.iter().enumerate());
    let details = details.flat_map(|(at, text)| {
        render::wrap(
            &[Span::styled(text, if at > 0 { theme.accent() } else { Style::new() })],
            areas.details.width.into(),
        )
    });
    let rule = Block::new().borders(Borders::TOP).border_style(theme.faint());
    frame.render_widget(Paragraph::new(details.collect::<Vec<_>>()).block(rule), areas.details);
}

/// As many of the last figures as leave room for a label, each at the right of its column.
fn figures<S: AsRef<str>>(figures: &[S], width: usize) -> String {
    let shown = figures.iter().skip(figures.len().saturating_sub(width.saturating_sub(26) / FIGURE_WIDTH));
    shown.map(|figure| format!("{:>FIGURE_WIDTH$}", figure.as_ref())).collect::<String>() + " "
}

fn entry_line(
    entry: &Entry,
    selected: bool,
    label_width: usize,
    width: usize,
    theme: Theme,
) -> Line<'static> {
    let sign = match entry.tone {
        Tone::Plain => Span::raw("  "),
        Tone::Running(is_working) => Span::styled(if is_working { "● " } else { "○ " }, theme.good()),
        Tone::Good => Span::styled("✓ ", theme.good()),
        Tone::Warning => Span::styled("! ", theme.warning().bold()),
        Tone::Error => Span::styled("✗ ", theme.error().bold()),
    };
    let style = if selected { theme.selected() } else { Style::new() };
    let mut left = vec![Span::styled(if selected { "▌" } else { " " }, theme.accent()), sign];
    // Bars start in one column in every section, whatever its number of figures.
    let room = width.saturating_sub(5 * FIGURE_WIDTH + 6);
    match entry.share.filter(|_| room >= 40) {
        Some(share) => {
            let label = (room * 3 / 5).min(44);
            left.push(Span::styled(text::fit(&entry.label, label) + " ", style));
            left.push(Span::styled(
                "━".repeat((share.clamp(0.0, 1.0) * (room - label).min(40) as f64).ceil() as usize),
                theme.accent(),
            ));
        }
        None if entry.remark.is_empty() => left.push(Span::styled(&entry.label, style)),
        None => left.extend([
            Span::styled(text::fit(&entry.label, label_width) + "  ", style),
            Span::styled(&entry.remark, theme.faint()),
        ]),
    }
    render::spread(left, vec![Span::raw(figures(&entry.figures, width).trim_start().to_owned())], width)
}
