//! Tokens or cost over time: as bars, and as a calendar.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::Date;
use petasos::query::insights::Usage;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Bar, BarChart, Paragraph};

use crate::theme::Theme;
use crate::tui::reports::Chart;
use crate::{format, render};

const SHADES: [&str; 4] = ["▫", "▪", "▣", "■"];
const WEEKDAYS: [&str; 7] = ["Mon ", "    ", "Wed ", "    ", "Fri ", "    ", "Sun "];

/// One measure of a chart.
struct Series {
    first: Date,
    today: Date,
    is_cost: bool,
    /// Tokens, or millionths of a dollar.
    amounts: BTreeMap<Date, u64>,
}

pub fn draw(frame: &mut Frame, area: Rect, chart: &Chart, is_cost: bool, theme: Theme) {
    let amount =
        |usage: &Usage| if is_cost { (usage.cost_usd.unwrap_or(0.0) * 1e6) as u64 } else { usage.tokens };
    let amounts = chart.days.iter().map(|(date, usage)| (*date, amount(usage))).collect();
    let chart = &Series { first: chart.first, today: chart.today, is_cost, amounts };
    let days = days_between(chart.first, chart.today) + 1;
    let weeks = ((days + chart.first.weekday().to_monday_zero_offset() as usize).div_ceil(7))
        .min(usize::from(area.width) / 5)
        .max(1);
    let [bars, calendar] =
        Layout::horizontal([Fill(1), Length((4 + 2 * weeks as u16).max(18))]).spacing(3).areas(area);
    draw_bars(frame, bars, chart, days, theme);
    draw_calendar(frame, calendar, chart, weeks, theme);
}

fn days_between(from: Date, to: Date) -> usize {
    usize::try_from(from.duration_until(to).as_hours() / 24).unwrap_or(0)
}

fn draw_bars(frame: &mut Frame, area: Rect, chart: &Series, days: usize, theme: Theme) {
    let [heading, plot, dates] = Layout::vertical([Length(1), Length(7), Length(1)]).areas(area);
    let width = usize::from(area.width).max(1);
    // Where days must be joined anyway, the bars get room to stand apart.
    let days_per_bar = if days > width { days.div_ceil(width.div_ceil(2)) } else { 1 };
    let mut sums = vec![0_u64; days.div_ceil(days_per_bar)];
    for (date, tokens) in &chart.amounts {
        // Counted back from today, so that only the oldest bar can be short of days.
        if let Some(sum) = sums.iter_mut().rev().nth(days_between(*date, chart.today) / days_per_bar) {
            *sum = sum.saturating_add(*tokens);
        }
    }
    let (pitch, most) = ((width / sums.len()).min(8), sums.iter().copied().max().unwrap_or(0));
    let gap = u16::from(pitch > 1);
    // On a scale of eighths of a line, rounded up, so that a quiet day still shows.
    let bars: Vec<_> = sums
        .iter()
        .map(|sum| Bar::new((*sum as f64 / most.max(1) as f64 * 56.0).ceil() as u64).text_value(""))
        .collect();
    frame.render_widget(
        BarChart::new(bars).max(56).bar_width(pitch as u16 - gap).bar_gap(gap).bar_style(theme.accent()),
        plot,
    );

    let unit = if days_per_bar == 1 { "per day".into() } else { format!("per {days_per_bar} days") };
    let (measure, most) = if chart.is_cost {
        ("Cost", format::dollars(most as f64 / 1e6))
    } else {
        ("Tokens", format::compact(most))
    };
    let title = vec![
        Span::styled(format!("{measure} {unit}"), Style::new().bold()),
        Span::styled(format!("  the highest bar is {most}"), theme.faint()),
    ];
    frame.render_widget(Line::from(title), heading);
    let pattern = if chart.first.year() == chart.today.year() { "%-d %b" } else { "%-d %b %Y" };
    let date = |date: Date| vec![Span::styled(date.strftime(pattern).to_string(), theme.faint())];
    frame.render_widget(
        render::spread(date(chart.first), date(chart.today), (pitch * sums.len()).saturating_sub(gap.into())),
        dates,
    );
}

fn draw_calendar(frame: &mut Frame, area: Rect, chart: &Series, weeks: usize, theme: Theme) {
    let mut amounts: Vec<_> = chart.amounts.values().copied().collect();
    amounts.sort_unstable();
    let today = i64::from(chart.today.weekday().to_monday_zero_offset());
    let cell = |week: usize, weekday: usize| {
        let date = chart
            .today
            .checked_add((7 * (week as i64 + 1 - weeks as i64) + weekday as i64 - today).days())
            .ok();
        match date
            .filter(|date| (chart.first..=chart.today).contains(date))
            .map(|date| chart.amounts.get(&date))
        {
            None => Span::raw("  "),
            Some(None) => Span::styled("· ", theme.faint()),
            // By quarter, since one huge day would make all others look alike.
            Some(Some(tokens)) => {
                let rank = amounts.partition_point(|amount| amount <= tokens) - 1;
                Span::styled(format!("{} ", SHADES[rank * SHADES.len() / amounts.len()]), theme.good())
            }
        }
    };
    let mut lines = vec![Line::from(Span::styled("Calendar", Style::new().bold()))];
    for (weekday, name) in WEEKDAYS.into_iter().enumerate() {
        let cells = (0..weeks).map(|week| cell(week, weekday));
        lines.push([Span::styled(name, theme.faint())].into_iter().chain(cells).collect());
    }
    let [less, more] = ["less ", " more"].map(|word| Span::styled(word, theme.faint()));
    lines.push(vec![less, Span::styled(SHADES.join(" "), theme.good()), more].into());
    frame.render_widget(Paragraph::new(lines), area);
}
