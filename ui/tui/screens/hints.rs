//! The key bar, at the right of the input line.

use ratatui::text::{Line, Span};

use crate::commands::{Command, Key, Place, View};
use crate::tui::app::{App, Focus, Mode};
use crate::tui::{Purpose, Row};

/// One command or a pair, and what it does.
type Hint<'a> = (&'static [Command], &'a str);

/// As many of the keys that matter as fit, and always that of the help.
pub fn hints(app: &App, room: usize) -> Line<'static> {
    if app.modal.is_some() {
        return Line::default();
    }
    let word = app.filter_word().map(|choice| choice.label);
    let finish = word.as_deref().map(|word| -> Hint { (&[Command::Longer], word) });
    let wanted = finish.into_iter().chain(that_matter(app)).chain([(&[Command::Help][..], "help")]);
    let mut hints: Vec<_> = wanted
        .filter_map(|(commands, what)| {
            let keys = commands.iter().map(|command| key(app, *command).map(Key::symbol));
            let keys = keys.collect::<Option<Vec<_>>>()?.join(" ");
            Some(vec![Span::raw(keys), Span::styled(format!(" {what}"), app.theme.faint())])
        })
        .collect();
    let line = |hints: &[Vec<Span<'static>>]| Line::from(hints.join(&Span::styled(" · ", app.theme.faint())));
    while line(&hints).width() > room && !hints.is_empty() {
        hints.remove(hints.len().saturating_sub(2));
    }
    line(&hints)
}

fn key(app: &App, command: Command) -> Option<Key> {
    match command {
        _ if app.is_typing() => app.keys.key(command, Place::Anywhere),
        Command::Help | Command::SwitchPane => app.keys.key(command, Place::Transcript),
        _ => app.keys.letter(command),
    }
}

/// The most useful first.
fn that_matter(app: &App) -> Vec<Hint<'static>> {
    use Command::*;
    let folded = app.list.selected().is_some_and(Row::is_job);
    let finding = app.reading.as_ref().is_some_and(|reading| reading.finding.is_some());
    let enter: Hint = (&[Enter], if app.purpose == Purpose::Pick { "choose" } else { "resume" });
    let (read, views): (Hint, Hint) = ((&[SwitchPane], "read"), (&[NextView], "views"));
    match app.focus {
        _ if app.palette.as_ref().is_some_and(|it| it.offer.is_filter_values()) => {
            vec![(&[SwitchPane], "complete"), (&[Back], "close")]
        }
        _ if app.palette.is_some() => {
            vec![(&[Enter], "run"), (&[SwitchPane], "complete"), (&[Back], "close")]
        }
        _ if app.prompt.mode != Mode::Search => vec![(&[Enter], "go"), (&[Back], "cancel")],
        _ if app.tasks > 0 => vec![(&[Back], "stop")],
        _ if !app.view.lists_conversations() => {
            let verb = app.report().and_then(|report| report.current()?.lead.verb());
            let period = matches!(app.view, View::Stats | View::Activity)
                .then_some((&[Shorter, Longer][..], "period"));
            let chart = (app.view == View::Stats)
                .then_some((&[SwitchPane][..], if app.charts_cost { "tokens" } else { "cost" }));
            let copy = matches!(app.view, View::Files | View::Commands).then_some((&[CopyId][..], "copy"));
            let first = verb.map(|verb| (enter.0, verb)).into_iter().chain(period).chain(chart).chain(copy);
            first.chain([views, (&[Back], "back")]).collect()
        }
        Focus::List if app.list.failure().is_some() => vec![(&[Enter], "doctor"), (&[Quit], "quit")],
        Focus::Transcript if app.reading.as_ref().is_some_and(|reading| reading.picked().is_some()) => {
            vec![(&[Copy], "copy it"), (&[NextCode, PreviousCode], "other code"), (&[Back], "cancel")]
        }
        Focus::Transcript if finding => vec![
            (&[NextHit, PreviousHit], "matches"),
            (&[NextCode], "code"),
            (&[BranchHere], "branch"),
            (&[Copy], "copy"),
            enter,
            (&[Fold], "fold"),
            (&[Back], "clear"),
        ],
        Focus::Transcript => vec![
            enter,
            (&[Find], "find"),
            (&[Fold], "fold"),
            (&[NextCode], "code"),
            (&[Goto], "contents"),
            (&[SwitchPane], "list"),
            (&[Wide], "wide"),
            (&[Reply], "reply"),
            (&[Copy], "copy"),
            (&[BranchHere], "branch"),
            (&[PreviousItem, NextItem], "step"),
            (&[Palette], "commands"),
        ],
        Focus::List if app.list.selected().is_none() && app.list.narrowing.is_some() => {
            vec![(&[Back], "back")]
        }
        Focus::List if app.list.selected().is_none() => vec![views, (&[Quit], "quit")],
        Focus::List if !app.list.marked.is_empty() => {
            vec![(&[Palette], "commands"), (&[Mark], "mark"), (&[Back], "unmark all")]
        }
        Focus::List if folded => vec![(&[Enter], "open"), read, views],
        Focus::List if !app.list.search.is_empty() => {
            vec![enter, read, (&[NextHit], "next match"), (&[Palette], "commands"), (&[Back], "clear")]
        }
        Focus::List if app.list.narrowing.is_some() => vec![enter, (&[Back], "back"), read],
        Focus::List => vec![enter, read, views, (&[Mark], "mark")],
    }
}
