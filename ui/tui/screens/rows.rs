//! The rows of the list, and the heads of its columns.

use petasos::model::{Conversation, Kinship, Outcome};
use petasos::query::Order;
use petasos::query::search::Hit;
use petasos::query::tree::Node;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::commands::View;
use crate::tui::app::{App, Focus};
use crate::{format, render, text, wording};

fn bar(app: &App, index: usize) -> Span<'static> {
    Span::styled(
        if index == app.list.selected_index() { "▌" } else { " " },
        app.theme.border(app.focus == Focus::List),
    )
}

type Cell = fn(&App, &Conversation) -> String;

/// What stands to the right of the labels.
struct Column {
    head: &'static str,
    width: usize,
    is_number: bool,
    cell: Cell,
}

pub struct Columns {
    whole: usize,
    /// The width of the numbers that `/resume N` takes, or 0.
    number: usize,
    right: Vec<Column>,
}

fn cost(_: &App, row: &Conversation) -> String {
    row.cost_usd.map(format::dollars).unwrap_or_default()
}

impl Columns {
    pub fn of(app: &App, whole: usize) -> Self {
        let (mut right, order) = (Vec::new(), app.list.arrangement.order);
        // A column that no row fills is left out, and so is one for which the list is narrower than `needs`.
        let mut add = |head: &'static str, needs: usize, most: usize, is_number, cell: Cell| {
            let rows = app.list.rows().iter().take(400);
            let widest = rows.map(|row| text::width(&text::cut(&cell(app, &row.conversation), most))).max();
            let width =
                widest.filter(|widest| *widest > 0 && whole >= needs).map(|widest| widest.max(head.len()));
            right.extend(width.map(|width| Column { head, width, is_number, cell }));
            width.unwrap_or(0)
        };
        let place = add("where", 0, 14, false, |app, row| app.place_of(row));
        if app.list.job_id().is_some() {
            add("took", 40, 7, true, |_, row| {
                row.ended_at
                    .zip(row.started_at)
                    .map(|(end, start)| format::duration(end - start))
                    .unwrap_or_default()
            });
            add("cost", 46, 7, true, cost);
        } else {
            add("project", 64 + place, 14, false, |_, row| row.project().unwrap_or_default().to_owned());
            add("branch", 80 + place, 12, false, |_, row| row.git_branch.clone().unwrap_or_default());
            add("source", 44 + place, 8, false, |_, row| row.source.clone());
            match order {
                Order::Started => {
                    add("began", 0, 5, true, |app, row| format::age(row.started_at, app.clock.now()))
                }
                _ => add("last", 0, 4, true, |app, row| format::age(row.last_active, app.clock.now())),
            };
            match order {
                Order::Cost => add("cost", 0, 8, true, cost),
                _ => add("msgs", 34 + place, 4, true, |_, row| format::brief(row.total_messages)),
            };
        }
        let last_row = app.list.selected_index() + app.list.lines.len();
        Self { whole, number: if app.numbers_rows() { last_row.to_string().len() } else { 0 }, right }
    }

    fn cells(&self, cell: impl Fn(&Column) -> String) -> String {
        let aligned = |column: &Column| match column.is_number {
            true => format!(" {:>1$}", cell(column), column.width),
            false => format!(" {}", text::fit(&cell(column), column.width)),
        };
        self.right.iter().map(aligned).collect::<String>() + " "
    }

    /// The first line of the list also names the columns.
    pub fn heading(&self, app: &App, heading: &str, is_first: bool) -> Line<'static> {
        let (faint, heads) = (app.theme.faint(), self.cells(|column| column.head.to_owned()));
        let heads = (is_first && text::width(heading) + heads.len() + 2 <= self.whole)
            .then(|| Span::styled(heads, faint));
        render::spread(
            vec![Span::styled(format!(" {heading}"), faint.bold())],
            Vec::from_iter(heads),
            self.whole,
        )
    }

    pub fn snippet(&self, app: &App, index: usize, hit: &Hit, count: usize) -> Line<'static> {
        let theme = app.theme;
        let mut left = vec![bar(app, index), "    ".into()];
        let snippet = Span::styled(&hit.snippet, theme.faint()).into();
        left.extend(render::marked(&snippet, &hit.marks, theme.hit().not_dim()).spans);
        let more = if count > 1 { format!("+{} ", format::brief(count as u64 - 1)) } else { " ".into() };
        render::spread(left, vec![Span::styled(more, theme.faint())], self.whole)
    }

    pub fn node(&self, app: &App, index: usize, node: &Node) -> Line<'static> {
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

    pub fn row(&self, app: &App, index: usize) -> Line<'static> {
        let (theme, list) = (app.theme, &app.list);
        let (row, folded) = (&list.rows()[index].conversation, list.rows()[index].is_job());
        let selected = index == list.selected_index();
        let has_failed = row.outcome == Some(Outcome::Failed);
        let (sign, sign_style) = match &row.live {
            _ if list.is_marked(row) => ("✓ ", theme.good().bold()),
            _ if folded => ("▸ ", if has_failed { theme.error() } else { theme.faint() }),
            Some(live) if live.guessed => ("◌ ", theme.good()),
            Some(live) => (if live.working { "● " } else { "○ " }, theme.good()),
            None if row.pinned => ("★ ", theme.warning()),
            None if has_failed => ("✗ ", theme.error()),
            None if row.only_kept => ("◇ ", theme.accent()),
            None => ("  ", Style::new()),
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

        // The figures of a job's latest run would read as those of the job.
        let cell = |column: &Column| {
            if folded && column.head == "msgs" { String::new() } else { (column.cell)(app, row) }
        };
        let right = vec![Span::styled(self.cells(cell), theme.faint())];

        let (label, suffix) = match row.segments.len() {
            _ if folded => {
                let name = wording::job_name(row);
                let taken = text::width(&name) + text::width(&right[0].content) + 4;
                let counts = list.runs_of(row).map(|(all, failed)| {
                    let long = format!(", {}", wording::runs(all, failed));
                    // Without room for both, the name matters more than the word "failed".
                    let is_tight = failed > 0 && taken + long.len() > self.whole;
                    if is_tight { format!(", {}, {failed} ✗", wording::runs(all, 0)) } else { long }
                });
                (name, counts)
            }
            _ if list.job_id().is_some() => {
                let time = row.started_at.map(|at| app.clock.local(at).strftime("%H:%M ").to_string());
                let last_words = || wording::last_words(&row.error, &row.answer);
                (time.unwrap_or_default() + &row.live.as_ref().map_or_else(last_words, wording::doing), None)
            }
            1 => (
                row.label().to_owned(),
                (row.archived && app.view != View::Archived).then(|| " archived".into()),
            ),
            segments => (row.label().to_owned(), Some(format!(" ×{segments}"))),
        };
        let style = match () {
            () if selected => theme.selected(),
            () if label.is_empty() => theme.faint(),
            () if row.title.is_none() && !folded && list.job_id().is_none() => Style::new().italic(),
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
