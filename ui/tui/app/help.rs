//! The help: the keys, the search's words, the commands and the list's signs.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::App;
use crate::commands::{Place, SLASH_COMMANDS};
use crate::{render, text};

/// With room for both, the keys are at the left and the rest is at the right.
const KEYS_WIDTH: usize = 52;
pub const TWO_COLUMNS: usize = KEYS_WIDTH + 64;

const SEARCHES: &[(&str, &str)] = &[
    ("docker build", "Both in one message; related ones follow"),
    ("\"readiness probe\"", "A phrase"),
    ("redis OR nginx", "Either"),
    ("-staging -source:cron", "Without a word; without a source"),
    ("since:monday", "Also before:, with 7d, 3mo or a date"),
    ("source:cli,telegram", "Also role:, model:, in:DIR and title:"),
    ("tool:patch cost:>1", "Also job:, branch: and tag:"),
    ("is:pinned", "Also is:archived and is:kept"),
    ("regex:exit \\d+", "A regular expression"),
    ("up", "On the first row, an earlier search"),
];

const SIGNS: &[(&str, &str)] = &[
    ("●", "Open, and active in the last ten minutes"),
    ("★ ✓ ◇", "Pinned; marked; only in the kept store"),
    ("└ ↳", "A branch, under its parent or apart from it"),
    ("×3", "Compressed into three segments"),
    ("▸", "All runs of a cron job"),
];

pub fn lines(width: usize, app: &App) -> Vec<Line<'static>> {
    let section = |title: &'static str, rows: Vec<(String, String)>, width| {
        let heading = Line::from(Span::styled(title, Style::new().bold()));
        [vec![heading], pairs(&rows, width, app.theme.accent()), vec![Line::default()]].concat()
    };
    let fixed = |rows: &[(&str, &str)]| rows.iter().map(|&(name, help)| (name.into(), help.into())).collect();
    let bindings = |place| {
        let bound = app.keys.entries(place).filter(|entry| !entry.keys.is_empty());
        bound.map(|entry| (entry.key_names(), entry.action.help.to_owned())).collect()
    };
    let keys = |width| {
        let anywhere = section("Keys. Any other text is a search.", bindings(Place::Anywhere), width);
        [anywhere, section("In the transcript", bindings(Place::Transcript), width)].concat()
    };
    let rest = |width| {
        let commands = SLASH_COMMANDS.iter().map(|it| (it.usage(), it.description())).collect();
        [
            section("Searching", fixed(SEARCHES), width),
            section("Commands", commands, width),
            section("In the list", fixed(SIGNS), width),
        ]
        .concat()
    };
    if width < TWO_COLUMNS {
        return [keys(width), rest(width)].concat();
    }
    let (left, right) = (keys(KEYS_WIDTH - 2), rest(width - KEYS_WIDTH));
    let spans = |lines: &[Line<'static>], index: usize| {
        lines.get(index).map(|line| line.spans.clone()).unwrap_or_default()
    };
    let side_by_side = (0..left.len().max(right.len())).map(|index| {
        [render::spread(spans(&left, index), Vec::new(), KEYS_WIDTH).spans, spans(&right, index)]
            .concat()
            .into()
    });
    side_by_side.collect()
}

/// Names in one column, and their values wrapped in another.
pub fn pairs(pairs: &[(String, String)], width: usize, name_style: Style) -> Vec<Line<'static>> {
    let names = pairs.iter().map(|(name, _)| text::width(name) + 2).max().unwrap_or(0).min(width * 3 / 5);
    let mut lines = Vec::new();
    for (name, value) in pairs {
        for (index, line) in render::wrap(&[value.into()], width - names).into_iter().enumerate() {
            let name = Span::styled(text::fit(if index == 0 { name } else { "" }, names), name_style);
            lines.push([name].into_iter().chain(line.spans).collect());
        }
    }
    lines
}
