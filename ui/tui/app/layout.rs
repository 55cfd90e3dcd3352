//! Where everything is on the screen. It is part of the state, since scrolling and the mouse need it.

use petasos::model::Outcome;
use petasos::query::jobs::Run;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{App, Focus, Notice};
use crate::commands::View;
use crate::theme::Theme;
use crate::tui::reports::{self, Report};
use crate::{format, render, text, wording};

/// Below this width the two panes become one.
const TWO_PANES: u16 = 100;
const WIDEST_LIST: u16 = 84;
const DETAILS_HEIGHT: u16 = 7;
/// A heading, the seven days of a week, a line of dates, and a gap.
const CHART_HEIGHT: u16 = 10;

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub header: Rect,
    pub tabs: Vec<(View, String, Rect)>,
    pub body: Rect,
    /// A pane that is not shown has an empty area.
    pub list: Rect,
    /// What stands above the runs of a cron job.
    pub job_lines: Vec<Line<'static>>,
    pub transcript: Rect,
    /// The reply that is coming, under the stored messages.
    pub streamed: Vec<Line<'static>>,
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
            Focus::Transcript if app.is_wide => 0,
            _ if body.width >= TWO_PANES && app.reading.is_some() => {
                (body.width / 20 * 9).clamp(48, WIDEST_LIST)
            }
            Focus::List => body.width,
            Focus::Transcript => 0,
        };
        let list = Rect { width: list_width, ..body };
        let transcript = Rect { x: list.right(), width: body.width - list_width, ..body };
        Self {
            header,
            tabs: tabs(app, header),
            body,
            list,
            job_lines: job_lines(app, list.width.saturating_sub(4).into()),
            streamed: app.streamed_lines(
                transcript.width.saturating_sub(4).into(),
                (body.height.saturating_sub(2) * 2 / 3).into(),
            ),
            transcript,
            banner,
            banner_lines,
            prompt,
        }
    }

    pub fn list_rows(&self) -> Rect {
        let rows = self.list.inner(Margin::new(1, 0));
        let above = 1 + self.job_lines.len() as u16;
        Rect { y: self.body.y + above, height: self.body.height.saturating_sub(above + 1), ..rows }
    }

    /// Inside the border, and the column for the cursor.
    pub fn transcript_text(&self) -> Rect {
        let inner = self.transcript.inner(Margin::new(2, 1));
        Rect { height: inner.height.saturating_sub(self.streamed.len() as u16), ..inner }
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
            if_so(
                !report.totals.is_empty() && inner.height > 6,
                totals_lines(report, inner.width.saturating_sub(2).into(), Theme::MONO).len() as u16 + 1,
            ),
            if_so(report.chart.is_some() && inner.height >= CHART_HEIGHT + 8, CHART_HEIGHT),
            Fill(1),
            if_so(
                has_details && inner.height > DETAILS_HEIGHT + 2,
                if report.is_brief { 4 } else { DETAILS_HEIGHT },
            ),
        ])
        .areas(inner);
        let padded = |area: Rect| area.inner(Margin::new(1, 0));
        Self { totals: padded(totals), charts: padded(charts), entries, details: padded(details) }
    }

    pub fn totals_lines(&self, report: &Report, theme: Theme) -> Vec<Line<'static>> {
        totals_lines(report, self.totals.width.into(), theme)
    }
}

/// A value stays on one line with its name.
fn totals_lines(report: &Report, width: usize, theme: Theme) -> Vec<Line<'static>> {
    let mut lines = Vec::<Line>::new();
    for (name, value) in &report.totals {
        let spans = [
            Span::styled(value.clone(), Style::new().bold()),
            Span::styled(format!(" {name}  "), theme.faint()),
        ];
        match lines.last_mut().filter(|line| line.width() + text::width(value) + name.len() < width) {
            Some(line) => line.spans.extend(spans),
            None => lines.push(Vec::from(spans).into()),
        }
    }
    lines.extend(
        render::wrap(&[Span::styled(&report.remarks, theme.faint())], width)
            .into_iter()
            .filter(|line| line.width() > 0),
    );
    lines
}

fn job_lines(app: &App, width: usize) -> Vec<Line<'static>> {
    let Some(job) = app.list.shown_job().filter(|_| app.size.height > 10) else { return Vec::new() };
    let (theme, schedule) = (app.theme, reports::activity::schedule(job, &app.clock));
    let tint =
        |run: &Run| if run.outcome == Some(Outcome::Failed) { theme.error().bold() } else { theme.good() };
    let strip =
        job.latest_runs.iter().rev().map(|run| Span::styled(wording::run_sign(run), tint(run))).collect();
    let totals = job.cost_usd.iter().fold(wording::runs(job.runs, job.failed), |runs, cost| {
        format!("{runs} · {}", format::dollars(*cost))
    });
    // The error of a run that has no row.
    let unseen = job
        .latest_runs
        .first()
        .filter(|run| run.session_id.is_none())
        .and_then(|run| run.error.as_ref())
        .or(job.delivery_error.as_ref());
    let line = |span| render::spread(vec![span], Vec::new(), width);
    let schedule = line(Span::styled(schedule, if job.overdue { theme.warning() } else { Style::new() }));
    let runs = render::spread(strip, vec![Span::styled(totals, theme.faint())], width);
    [schedule, runs].into_iter().chain(unseen.map(|it| line(Span::styled(it, theme.error())))).collect()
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
    let away = app.places.failures().map(|error| wording::sentences(error) + " petasos keeps trying.");
    let standing = standing
        .chain(app.warnings.iter().filter(|warning| !is_repeated(warning)))
        .map(wording::sentences)
        .chain(away)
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
