//! The help: the keys, the search's words, the commands and the list's signs.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::App;
use crate::commands::{Command, Place, SLASH_COMMANDS};
use crate::{render, text};

/// With room for both, the keys are at the left and the rest is at the right.
const KEYS_WIDTH: usize = 52;
pub const TWO_COLUMNS: usize = KEYS_WIDTH + 64;

const SEARCHES: &[(&str, &str)] = &[
    ("docker build", "Both words in one message, then related results"),
    ("\"readiness probe\"", "A phrase"),
    ("redis OR nginx", "Either"),
    ("-staging -source:cron", "Without a word; without a source"),
    ("since:monday", "Also before:, with 7d, 3mo or a date"),
    ("source:cli,telegram", "Also role:, model:, in:DIR and title:"),
    ("tool:patch cost:>1", "Also job:, branch: and tag:"),
    ("edited:main.rs ran:make", "It changed that file; it ran that command"),
    ("is:failed", "Also running, pinned, archived and kept"),
    ("regex:exit \\d+", "A regular expression"),
    ("up", "On the first row, an earlier search"),
];

const SIGNS: &[(&str, &str)] = &[
    ("● ○ ◌", "Working; open but idle; perhaps running"),
    ("✗", "Its last turn or run failed"),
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
    let key = |command| app.keys.letter(command).map_or("?".into(), |key| key.to_string());
    let anywhere = |command| app.keys.key(command, Place::Anywhere).map_or("?".into(), |key| key.to_string());

    let tasks = vec![
        ("type".to_owned(), "Search everything".to_owned()),
        (anywhere(Command::Enter), "Resume it in Hermes".into()),
        (
            [anywhere(Command::SwitchPane), key(Command::NextCode), key(Command::Copy)].join(" "),
            "Read it, pick code, copy it".into(),
        ),
        ("in:NAME".into(), "Show one project".into()),
        ([Command::MarkAll, Command::Palette].map(anywhere).join(" "), "Mark all, then run a command".into()),
        (anywhere(Command::Sort), "Sort by start, cost or length".into()),
        ("/activity".into(), "See what runs and what failed".into()),
    ];
    let keys = |width| {
        let start = section("To begin", tasks.clone(), width);
        let anywhere = section("Keys. Any other text is a search.", bindings(Place::Anywhere), width);
        [start, anywhere, section("In the transcript", bindings(Place::Transcript), width)].concat()
    };
    let rest = |width| {
        // The palette shows the arguments and the other names.
        let commands =
            SLASH_COMMANDS.iter().map(|it| (format!("/{}", it.names[0]), it.help.to_owned())).collect();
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
    render::side_by_side(&keys(KEYS_WIDTH - 2), KEYS_WIDTH, Span::default(), &rest(width - KEYS_WIDTH))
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
