//! Where everything is on the screen. It is part of the state, since scrolling and the mouse need it.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use super::{App, Focus, Notice};
use crate::commands::View;
use crate::tui::reports::Report;
use crate::{format, render, text, wording};

/// Below this width the two panes become one.
const TWO_PANES: u16 = 100;
const WIDEST_LIST: u16 = 84;
const DETAILS_HEIGHT: u16 = 7;
const CHART_HEIGHT: u16 = 10;

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub header: Rect,
    pub tabs: Vec<(View, String, Rect)>,
    pub body: Rect,
    /// A pane that is not shown has an empty area.
    pub list: Rect,
    pub transcript: Rect,
    pub banner: Rect,
    pub banner_lines: Vec<Line<'static>>,
    pub prompt: Rect,
}

impl Layout {
    pub(super) fn of(app: &App) -> Self {
        let screen = Rect::from(app.size);
        let mut banner_lines = banner_lines(app, screen.width.saturating_sub(4).into());
        banner_lines.truncate((screen.height / 3).max(1).into());
        let rows = [Length(1), Fill(1), Length(banner_lines.len() as u16), Length(1)];
        let [header, body, banner, prompt] = ratatui::layout::Layout::vertical(rows).areas(screen);
        let list_width = match app.focus {
            _ if body.width >= TWO_PANES && app.reading.is_some() => {
                (body.width / 20 * 9).clamp(48, WIDEST_LIST)
            }
            Focus::List => body.width,
            Focus::Transcript => 0,
        };
        let list = Rect { width: list_width, ..body };
        let transcript = Rect { x: list.right(), width: body.width - list_width, ..body };
        Self { header, tabs: tabs(app, header), body, list, transcript, banner, banner_lines, prompt }
    }

    pub fn list_rows(&self) -> Rect {
        let rows = self.list.inner(Margin::new(1, 0));
        Rect { y: self.body.y + 1, height: self.body.height.saturating_sub(2), ..rows }
    }

    /// Inside the border, and the column for the cursor.
    pub fn transcript_text(&self) -> Rect {
        self.transcript.inner(Margin::new(2, 1))
    }
}

/// The parts of a report. One that there is no room or no need for is empty.
pub struct ReportAreas {
    pub totals: Rect,
    pub charts: Rect,
    pub entries: Rect,
    pub details: Rect,
}

impl ReportAreas {
    pub fn of(report: &Report, body: Rect) -> Self {
        let inner = body.inner(Margin::new(1, 1));
        let if_so = |wanted: bool, height: u16| Length(if wanted { height } else { 0 });
        let has_details = report.entries().any(|(_, entry)| !entry.details.is_empty());
        let [totals, charts, entries, details] = ratatui::layout::Layout::vertical([
            if_so(!report.totals.is_empty() && inner.height > 6, 2),
            if_so(report.chart.is_some() && inner.height >= CHART_HEIGHT + 8, CHART_HEIGHT),
            Fill(1),
            if_so(has_details && inner.height > DETAILS_HEIGHT + 2, DETAILS_HEIGHT),
        ])
        .areas(inner);
        let padded = |area: Rect| area.inner(Margin::new(1, 0));
        Self { totals: padded(totals), charts: padded(charts), entries, details: padded(details) }
    }
}

fn tabs(app: &App, header: Rect) -> Vec<(View, String, Rect)> {
    let mut x = header.x + " petasos ".len() as u16;
    let views = View::TABS.into_iter().chain((!View::TABS.contains(&app.view)).then_some(app.view));
    let tab = |view| {
        let count = match view {
            View::Pinned => app.list.pinned(),
            View::Doctor => app.problems.iter().map(|(_, count)| *count as u64).sum(),
            _ => 0,
        };
        let label =
            if count > 0 { format!("{view:?} {}", format::count(count)) } else { format!("{view:?}") };
        let area = Rect { x: x + 1, width: text::width(&label) as u16 + 2, ..header };
        x = area.right();
        (view, label, area.intersection(header))
    };
    views.map(tab).collect()
}

/// The answer to the last command first, then what is wrong with the stores.
fn banner_lines(app: &App, width: usize) -> Vec<Line<'static>> {
    let theme = app.theme;
    let notice = app.notice.as_ref().map(|notice| match notice {
        Notice::Done(text) => ("✓", theme.good(), text.clone()),
        Notice::Warning(warning) => ("!", theme.warning(), wording::sentences(warning)),
        Notice::Failed(error) => ("✗", theme.error(), wording::sentences(error)),
    });
    let told = notice.as_ref().map(|(.., text)| text.clone()).unwrap_or_default();
    let is_repeated = |warning: &petasos::Error| warning.cause().is_some_and(|cause| told.contains(cause));
    let missing = app.report().map_or(&[][..], |report| &report.failures);
    let standing = app
        .list
        .failures_to_show()
        .filter(|_| missing.is_empty())
        .chain(missing)
        .chain(app.reading.iter().filter(|it| !it.lines.is_empty()).flat_map(|it| &it.failure));
    let standing = standing
        .chain(app.warnings.iter().filter(|warning| !is_repeated(warning)))
        .map(wording::sentences)
        .chain(app.expiring.clone())
        .map(|text| ("!", theme.warning(), text));
    let mut lines = Vec::new();
    for (sign, style, text) in notice.into_iter().chain(standing) {
        for (index, line) in render::wrap(&[text::one_line(&text).into()], width).into_iter().enumerate() {
            let sign = Span::styled(format!(" {} ", if index == 0 { sign } else { " " }), style.bold());
            lines.push([sign].into_iter().chain(line.spans).collect());
        }
    }
    lines
}
