//! What lies over the panes: the palette, the help, and questions.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Paragraph};

use super::pane;
use crate::commands::{Command, Place};
use crate::tui::app::modal::Modal;
use crate::tui::app::palette::{Offer, Palette};
use crate::tui::app::{App, Content, Sheet};
use crate::tui::job::Question;
use crate::{render, text};

const MOST_CHOICES: usize = 10;

pub fn draw(frame: &mut Frame, app: &App) {
    if let Some(modal) = &app.modal {
        draw_modal(frame, modal, app);
    } else if let Some(palette) = &app.palette {
        draw_palette(frame, palette, app);
    }
}

fn draw_modal(frame: &mut Frame, modal: &Modal, app: &App) {
    let (theme, sheet) = (app.theme, Sheet::of(modal, app));
    let (area, hidden) = (sheet.area, sheet.hidden_lines());
    let keys = match &modal.content {
        Content::Question(Question { yes, otherwise, .. }) => {
            let no = if otherwise.is_some() { "deny" } else { "cancel" };
            format!(" enter {}{yes} · esc {no} ", if modal.armed { "" } else { "twice to " })
        }
        _ if hidden > 0
            && let [Some(up), Some(down)] =
                [Command::Up, Command::Down].map(|it| app.keys.key(it, Place::Transcript)) =>
        {
            format!(" {} {} scroll · esc close ", up.symbol(), down.symbol())
        }
        _ => " esc close ".to_owned(),
    };
    let keys = Line::from(vec![Span::styled(keys, Style::reset().bold()), Span::raw("─")]).right_aligned();
    frame.render_widget(Clear, area);
    frame.render_widget(pane::border(area, &modal.title, "", true, theme).title_bottom(keys), area);
    let scroll = modal.scroll.min(hidden);
    frame.render_widget(Paragraph::new(sheet.lines[scroll..].to_vec()), area.inner(Margin::new(2, 1)));
    if hidden > 0 {
        pane::scrollbar(frame, area, scroll as f64 / hidden as f64, theme.accent());
    }
}

fn draw_palette(frame: &mut Frame, palette: &Palette, app: &App) {
    let (theme, body) = (app.theme, app.layout.body);
    let most = if palette.offers(Command::Goto) { usize::MAX } else { MOST_CHOICES };
    let shown = palette.choices.len().min(most).min(body.height.saturating_sub(2).into());
    let height = (shown as u16 + 2).min(body.height);
    let area = Rect { y: body.bottom() - height, height, width: body.width.min(84), ..body };
    let (title, detail) = match palette.offer {
        Offer::Commands => ("Commands".into(), String::new()),
        Offer::Arguments(slash) => (slash.usage(), slash.description()),
        Offer::FilterValues => ("Filter".into(), String::new()),
    };
    frame.render_widget(Clear, area);
    frame.render_widget(pane::border(area, &title, &detail, true, theme), area);

    let inner = area.inner(Margin::new(1, 1));
    let widest = palette
        .choices
        .iter()
        .map(|choice| text::width(&text::cut(&choice.label, if most > MOST_CHOICES { 64 } else { 48 })))
        .max()
        .unwrap_or(0);
    let first = palette.selected.map_or(0, |selected| (selected + 1).saturating_sub(shown));
    let lines = palette.choices.iter().enumerate().skip(first).take(shown).map(|(index, choice)| {
        let (bar, style) =
            if palette.selected == Some(index) { ("▌", theme.selected()) } else { (" ", Style::new()) };
        let label = Span::styled(format!("{bar}{}  ", text::fit(&choice.label, widest)), style);
        let detail = Span::styled(&choice.detail, theme.faint());
        render::spread(vec![label, detail], Vec::new(), inner.width.into())
    });
    frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()), inner);
    if shown < palette.choices.len() {
        let progress = palette.selected.unwrap_or(0) as f64 / (palette.choices.len() - 1).max(1) as f64;
        pane::scrollbar(frame, area, progress, theme.accent());
    }
}
