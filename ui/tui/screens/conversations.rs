//! The list pane.

use ratatui::Frame;
use ratatui::layout::Margin;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::pane;
use super::rows::Columns;
use crate::commands::{Command, Key, Place, View};
use crate::tui::app::arranging::ORDERS;
use crate::tui::app::{App, Focus, ListLine};
use crate::tui::{Contents, RowKind};
use crate::{format, text, wording};

pub fn draw(frame: &mut Frame, app: &App) {
    let (area, list, theme) = (app.layout.list, &app.list, app.theme);
    if area.is_empty() {
        return;
    }
    let focused = app.focus == Focus::List;
    let mut border = pane::border(area, &title(app), &scope(app), focused, theme);
    if let Some(lack) = app.waiting_for().or(list.partial().map(|it| it.to_string())) {
        let label = text::cut(&lack, usize::from(area.width).saturating_sub(6));
        border = border.title_bottom(pane::label(&label, theme.border(focused), theme));
    }
    frame.render_widget(border, area);
    frame.render_widget(Paragraph::new(app.layout.job_lines.clone()), area.inner(Margin::new(2, 1)));
    match list.failure() {
        Some(error) => return pane::failure(frame, area, error, theme),
        None if !list.has_answered()
            || (list.is_searching() || app.waiting_for().is_some()) && list.rows().is_empty() =>
        {
            return pane::loading(frame, area, theme);
        }
        None if list.rows().is_empty() => {
            let (headline, advice) = nothing_here(app);
            return pane::empty(frame, area, &headline, &advice, theme);
        }
        None => {}
    }
    let rows = app.layout.list_rows();
    let columns = Columns::of(app, rows.width.into());
    let lines = list.lines.iter().enumerate().map(|(at, line)| match line {
        ListLine::Heading(heading) => columns.heading(app, heading, at == 0),
        ListLine::Row(index) => match &list.rows()[*index].kind {
            RowKind::Node(node, _) => columns.node(app, *index, node),
            _ => columns.row(app, *index),
        },
        ListLine::Snippet(index) => match &list.rows()[*index].kind {
            RowKind::Found(hit, count) => columns.snippet(app, *index, hit, *count),
            _ => Line::default(),
        },
    });
    frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()), rows);
    if list.rows().len() > list.lines.iter().filter(|line| matches!(line, ListLine::Row(_))).count() {
        let progress = list.selected_index() as f64 / (list.rows().len() - 1).max(1) as f64;
        pane::scrollbar(frame, area, progress, theme.border(focused));
    }
}

fn title(app: &App) -> String {
    let list = &app.list;
    let noun = match app.view {
        _ if matches!(list.contents, Some(Contents::Family(..))) => "session",
        View::Pinned => "pinned conversation",
        View::Archived => "archived conversation",
        _ if list.job_id().is_some() => "stored run",
        _ => "conversation",
    };
    let count = list
        .total()
        .filter(|_| list.failure().is_none())
        .map_or(wording::capitalised(&format!("{noun}s")), |total| format::counted(total, noun));
    list.narrowing.as_ref().map_or(count.clone(), |narrowing| format!("{} · {count}", narrowing.label))
}

/// What the rows are limited to, beyond the search.
fn scope(app: &App) -> String {
    let marked = (!app.list.marked.is_empty()).then(|| format!("{} marked", app.list.marked.len()));
    let folder = app.list.here.as_ref().map(|folder| folder.file_name().unwrap_or(folder.as_os_str()));
    let here = folder.map(|name| format!("in {}", name.display()));
    let order = ORDERS[1..]
        .iter()
        .find(|(_, order)| *order == app.list.arrangement.order)
        .map(|(name, _)| format!("by {name}"));
    let filtered = app.base_filter.has_conditions().then(|| "filtered".to_owned());
    [marked, order, here, filtered].into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn nothing_here(app: &App) -> (String, String) {
    let Some(first) = app.sources.first() else {
        return ("No host has answered".into(), "/host local shows this machine.".into());
    };
    let (list, back) = (&app.list, app.keys.in_prose(Command::Back));
    if !list.search.is_empty() {
        let advice = format!("{}\n{back} clears the search.", list.leads().join(" "));
        return (format!("Nothing matches “{}”", text::cut(&list.search, 40)), advice);
    }
    let (headline, advice) = match app.view {
        _ if list.here.is_some() => {
            let key = app.keys.key(Command::Here, Place::Anywhere).map_or(back, Key::in_prose);
            ("There is no conversation in this workspace", format!("{key} shows every workspace again."))
        }
        View::Pinned => ("Nothing is pinned", "Select a conversation under Sessions, and type /pin.".into()),
        View::Archived => {
            ("Nothing is archived", "/archive hides a conversation from the list, and keeps it here.".into())
        }
        _ if list.job_id().is_some() => (
            "No run has left a conversation",
            "The job has not run yet, runs only a script, or fails before it starts.".into(),
        ),
        _ if list.narrowing.is_some() => ("No conversation passes the filter", format!("{back} steps back.")),
        _ if app.base_filter.has_conditions() => {
            ("No conversation passes the filter", "Start petasos without the filter to see them all.".into())
        }
        _ => {
            let home = first.home.display();
            let advice = format!(
                "Talk to `hermes`, and the conversation appears here. This is the home {home}; /profile shows the others."
            );
            ("No conversations yet", advice)
        }
    };
    (headline.into(), advice)
}
