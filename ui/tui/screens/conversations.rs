//! The list pane.

use petasos::model::{Conversation, Kinship};
use petasos::query::search::Hit;
use petasos::query::tree::Node;
use ratatui::Frame;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::pane;
use crate::commands::{Command, Key, Place, View};
use crate::tui::app::list::Within;
use crate::tui::app::{App, Focus, ListLine};
use crate::tui::{Contents, RowKind};
use crate::{format, render, text, wording};

pub fn draw(frame: &mut Frame, app: &App) {
    let (area, list, theme) = (app.layout.list, &app.list, app.theme);
    if area.is_empty() {
        return;
    }
    let focused = app.focus == Focus::List;
    let mut border = pane::border(area, &title(app), &scope(app), focused, theme);
    if let Some(partial) = list.partial() {
        let label = text::cut(&partial.to_string(), usize::from(area.width).saturating_sub(6));
        border = border.title_bottom(pane::label(&label, theme.border(focused), theme));
    }
    frame.render_widget(border, area);
    match list.failure() {
        Some(error) => return pane::failure(frame, area, error, theme),
        None if !list.has_answered() || list.is_searching() && list.rows().is_empty() => {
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
    let lines = list.lines.iter().map(|line| match line {
        ListLine::Heading(heading) => Span::styled(format!(" {heading}"), theme.faint().bold()).into(),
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
        _ if list
            .narrowing
            .as_ref()
            .is_some_and(|it| matches!(&it.within, Within::Filter(filter) if filter.cron_job.is_some())) =>
        {
            "run"
        }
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
    let filtered = app.base_filter.has_conditions().then(|| "filtered".to_owned());
    [marked, here, filtered].into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn nothing_here(app: &App) -> (String, String) {
    let (headline, advice) = match app.view {
        _ if !app.list.search.is_empty() => {
            return (
                format!("Nothing matches “{}”", text::cut(&app.list.search, 40)),
                format!(
                    "{}\n{} clears the search.",
                    app.list.leads().join(" "),
                    app.keys.in_prose(Command::Back)
                ),
            );
        }
        _ if app.list.here.is_some() => {
            let key = app
                .keys
                .key(Command::Here, Place::Anywhere)
                .map_or(app.keys.in_prose(Command::Back), Key::in_prose);
            return (
                "Nothing was held in this workspace".into(),
                format!("{key} shows every workspace again."),
            );
        }
        View::Pinned => ("Nothing is pinned", "Select a conversation under Sessions, and type /pin."),
        View::Archived => {
            ("Nothing is archived", "/archive puts a conversation out of the list, and keeps it here.")
        }
        _ if app.list.narrowing.is_some() => {
            return (
                "No conversation passes the filter".into(),
                format!("{} steps back.", app.keys.in_prose(Command::Back)),
            );
        }
        _ if app.base_filter.has_conditions() => {
            ("No conversation passes the filter", "It was given on the command line.")
        }
        _ => {
            let home = app.sources[0].home.display();
            let advice = format!(
                "Talk to `hermes`, and the conversation appears here. This is the home {home}; /profile shows the others."
            );
            return ("No conversations yet".into(), advice);
        }
    };
    (headline.into(), advice.into())
}

fn bar(app: &App, index: usize) -> Span<'static> {
    Span::styled(
        if index == app.list.selected_index() { "▌" } else { " " },
        app.theme.border(app.focus == Focus::List),
    )
}

/// The widths of a row's columns. One of 0 is left out.
struct Columns {
    whole: usize,
    number: usize,
    profile: usize,
    source: usize,
    count: usize,
}

impl Columns {
    fn of(app: &App, whole: usize) -> Self {
        let rows = app.list.rows();
        let widest = |cell: fn(&Conversation) -> usize| {
            rows.iter().take(400).map(|row| cell(&row.conversation)).max().unwrap_or(0)
        };
        let if_room = |needed: usize, width: usize| if whole >= needed { width } else { 0 };
        let profile = if app.sources.len() > 1 { widest(|row| text::width(&row.profile)).min(10) } else { 0 };
        let last_row = app.list.selected_index() + app.list.lines.len();
        let number = if app.numbers_rows() { last_row.to_string().len() } else { 0 };
        let source = if_room(44 + profile, widest(|row| row.source.len()).min(8));
        Self { whole, number, profile, source, count: if_room(34 + profile, 4) }
    }

    fn snippet(&self, app: &App, index: usize, hit: &Hit, count: usize) -> Line<'static> {
        let theme = app.theme;
        let mut left = vec![bar(app, index), "    ".into()];
        let snippet = Span::styled(&hit.snippet, theme.faint()).into();
        left.extend(render::marked(&snippet, &hit.marks, theme.hit().not_dim()).spans);
        let more = if count > 1 { format!("+{} ", format::brief(count as u64 - 1)) } else { " ".into() };
        render::spread(left, vec![Span::styled(more, theme.faint())], self.whole)
    }

    fn node(&self, app: &App, index: usize, node: &Node) -> Line<'static> {
        let theme = app.theme;
        let style = if index == app.list.selected_index() { theme.selected() } else { Style::new() };
        let marked = app.list.is_marked(&app.list.rows()[index].conversation);
        let left = vec![
            bar(app, index),
            Span::styled(&node.guide, theme.faint()),
            Span::styled(format!("{} ", if marked { '✓' } else { node.sign() }), theme.accent()),
            Span::styled(if node.label.is_empty() { &node.id } else { &node.label }, style),
        ];
        let (age, count) =
            (format::age(node.last_active, app.clock.now()), format::brief(node.message_count));
        let facts = format!("{:<12} {age:>4} {count:>4} ", node.kind_name());
        render::spread(left, vec![Span::styled(facts, theme.faint())], self.whole)
    }

    fn row(&self, app: &App, index: usize) -> Line<'static> {
        let (theme, list) = (app.theme, &app.list);
        let (row, folded) = (&list.rows()[index].conversation, &list.rows()[index].is_job());
        let selected = index == list.selected_index();
        let (sign, sign_style) = match () {
            () if list.is_marked(row) => ("✓ ", theme.good().bold()),
            () if *folded => ("▸ ", theme.faint()),
            () if row.pinned => ("★ ", theme.warning()),
            () if row.only_kept => ("◇ ", theme.accent()),
            () if row.is_recently_active(app.clock.now()) => ("● ", theme.good()),
            () => ("  ", Style::new()),
        };
        let mut left = vec![bar(app, index)];
        left.extend(
            (self.number > 0)
                .then(|| Span::styled(format!("{:>1$} ", index + 1, self.number), theme.accent())),
        );
        left.push(Span::styled(sign, sign_style));
        if row.kind == Kinship::Branch {
            let above = index.checked_sub(1).map(|above| &list.rows()[above].conversation);
            let under_parent = above
                .is_some_and(|above| row.parent_id.as_ref().is_some_and(|it| above.segments.contains(it)));
            left.push(Span::styled(if under_parent { "└ " } else { "↳ " }, theme.faint()));
        }

        let mut right = Vec::new();
        right.extend((self.profile > 0).then(|| {
            Span::styled(format!(" {}", text::fit(&row.profile, self.profile)), theme.hermes().not_bold())
        }));
        right.extend(
            (self.source > 0)
                .then(|| Span::styled(format!(" {}", text::fit(&row.source, self.source)), theme.faint())),
        );
        right.push(Span::styled(
            format!(" {:>4}", format::age(row.last_active, app.clock.now())),
            theme.faint(),
        ));
        let count = if *folded { String::new() } else { format::brief(row.message_count) };
        right.push(Span::styled(
            if self.count > 0 { format!(" {count:>4} ") } else { " ".into() },
            theme.faint(),
        ));

        let (label, suffix) = match (folded, row.segments.len()) {
            (true, _) => (
                wording::job_name(row),
                list.runs_of(row).map(|runs| format!(", {}", format::counted(runs, "run"))),
            ),
            (false, 1) => (
                row.label().to_owned(),
                (row.archived && app.view != View::Archived).then(|| " archived".into()),
            ),
            (false, segments) => (row.label().to_owned(), Some(format!(" ×{segments}"))),
        };
        let style = match () {
            () if selected => theme.selected(),
            () if label.is_empty() => theme.faint(),
            () if row.title.is_none() && !folded => Style::new().italic(),
            () => Style::new(),
        };
        let suffix = suffix.unwrap_or_default();
        let taken: usize =
            left.iter().chain(&right).map(Span::width).sum::<usize>() + text::width(&suffix) + 1;
        let label =
            text::cut(if label.is_empty() { "(empty)" } else { &label }, self.whole.saturating_sub(taken));
        let marks =
            list.matcher(&list.rows()[index]).map(|matcher| matcher.ranges(&label)).unwrap_or_default();
        left.extend(render::marked(&Span::styled(label, style).into(), &marks, theme.hit()).spans);
        left.push(Span::styled(suffix, theme.faint()));
        render::spread(left, right, self.whole)
    }
}
