//! A board: its totals, its charts, its entries, and the details of the selected one.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph};

use super::{charts, pane};
use crate::theme::Theme;
use crate::tui::app::App;
use crate::tui::boards::{Board, BoardLine, Entry, Tone};
use crate::{format, render, text, wording};

const FIGURE_WIDTH: usize = 10;
const DETAILS_HEIGHT: u16 = 7;

/// The parts of a board. One that there is no room or no need for is empty.
pub struct Areas {
    totals: Rect,
    charts: Rect,
    pub entries: Rect,
    details: Rect,
}

impl Areas {
    pub fn of(board: &Board, body: Rect) -> Self {
        let inner = body.inner(Margin::new(1, 1));
        let if_so = |wanted: bool, height: u16| Length(if wanted { height } else { 0 });
        let has_details = board.entries().any(|(_, entry)| !entry.details.is_empty());
        let [totals, charts, entries, details] = Layout::vertical([
            if_so(!board.totals.is_empty() && inner.height > 6, 2),
            if_so(board.chart.is_some() && inner.height >= charts::HEIGHT + 8, charts::HEIGHT),
            Fill(1),
            if_so(has_details && inner.height > DETAILS_HEIGHT + 2, DETAILS_HEIGHT),
        ])
        .areas(inner);
        let padded = |area: Rect| area.inner(Margin::new(1, 0));
        Self { totals: padded(totals), charts: padded(charts), entries, details: padded(details) }
    }
}

pub fn draw(frame: &mut Frame, app: &App) {
    let (area, theme) = (app.layout.body, app.theme);
    let title = app.board().map_or_else(|| format!("{:?}", app.view), |board| board.title.clone());
    let progress = app.board_progress.as_ref().map(wording::progress);
    // The last board stays in sight while another period is read.
    let detail = progress.as_deref().filter(|_| app.board.is_some()).unwrap_or_default();
    frame.render_widget(pane::border(area, &title, detail, true, theme), area);
    let board = match &app.board {
        None if let Some(step) = progress => {
            let headline = Span::styled(format::capitalised(&step), theme.faint());
            return pane::message(frame, area, headline, &[]);
        }
        None => return pane::loading(frame, area, theme),
        Some(Err(error)) => return pane::failure(frame, area, error, theme),
        Some(Ok(board)) if board.lines.is_empty() => {
            return pane::empty(frame, area, board.if_empty.0, board.if_empty.1, theme);
        }
        Some(Ok(board)) => board,
    };
    let areas = Areas::of(board, area);
    let totals = board.totals.iter().flat_map(|(name, value)| {
        [Span::styled(value, Style::new().bold()), Span::styled(format!(" {name}  "), theme.faint())]
    });
    frame.render_widget(
        Paragraph::new(render::wrap(&totals.collect::<Vec<_>>(), areas.totals.width.into())),
        areas.totals,
    );
    if let Some(chart) = &board.chart {
        charts::draw(frame, areas.charts, chart, theme);
    }

    let (width, height) = (usize::from(areas.entries.width), usize::from(areas.entries.height));
    let top = board.top(height);
    let lines = board.lines.iter().enumerate().skip(top).take(height).map(|(at, line)| match line {
        BoardLine::Gap => Line::default(),
        BoardLine::Heading(heading, columns) => render::spread(
            vec![Span::styled(format!(" {heading}"), Style::new().bold())],
            vec![Span::styled(figures(columns, width), theme.faint())],
            width,
        ),
        BoardLine::Entry(entry) => entry_line(entry, at == board.selected, width, theme),
    });
    frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()), areas.entries);
    if board.lines.len() > height {
        pane::scrollbar(frame, area, top as f64 / (board.lines.len() - height) as f64, theme.accent());
    }

    let details = board.current().into_iter().flat_map(|entry| entry.details.iter().enumerate());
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

fn entry_line(entry: &Entry, selected: bool, width: usize, theme: Theme) -> Line<'static> {
    let sign = match entry.tone {
        Tone::Plain => Span::raw("  "),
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
        None => left.push(Span::styled(&entry.label, style)),
    }
    render::spread(left, vec![Span::raw(figures(&entry.figures, width))], width)
}
