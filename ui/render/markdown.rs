//! Markdown as lines of a known width. Line breaks are kept, as chats mean them, and HTML stays text.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Page;
use super::code::{Painted, Snippet};
use super::snippets::{self, without_prompts};
use super::table::Table;
use super::wrap::{width_of, wrap};
use crate::text;
use crate::theme::{Role, Theme};

/// What stands beside the code block that is picked.
pub(super) const PICKED_BAR: &str = "┃ ";

/// Gives a snippet's colours, if they are ready.
pub type Painter<'a> = dyn FnMut(&Snippet) -> Option<Painted> + 'a;

/// What stands at the left of each line inside a quote or a list item.
struct Indent {
    /// The bullet, until the item's first line has used it.
    first: Option<Span<'static>>,
    rest: Span<'static>,
}

struct Renderer<'a, 'p> {
    width: usize,
    theme: Theme,
    picked: Option<String>,
    painter: &'a mut Painter<'p>,
    lines: Vec<Line<'static>>,
    inline: Vec<Span<'static>>,
    styles: Vec<Style>,
    indents: Vec<Indent>,
    /// The next number of each open list, if it is numbered.
    lists: Vec<Option<u64>>,
    /// The address of each open link, and where its text starts in `inline`.
    links: Vec<(String, usize)>,
    code: Option<Snippet>,
    table: Option<Table>,
    gap_due: bool,
}

/// What people type is shown as typed, since `2*3*4` or `# note` was rarely meant as markup. Only fenced
/// code is set apart.
pub fn render_as_typed(
    source: &str,
    page: &Page,
    picked: Option<&str>,
    painter: &mut Painter,
) -> Vec<Line<'static>> {
    let width = page.width;
    let plain =
        |text: &str| if text.trim().is_empty() { Vec::new() } else { wrap(&[text.trim_end().into()], width) };
    let (mut lines, mut done) = (Vec::new(), 0);
    for (event, bytes) in Parser::new(source).into_offset_iter() {
        let starts_line = bytes.start == 0 || source[..bytes.start].ends_with('\n');
        if matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))))
            && starts_line
            && bytes.start >= done
        {
            lines.extend(plain(&source[done..bytes.start]));
            lines.extend(render(&source[bytes.clone()], page, picked, painter));
            done = bytes.end + usize::from(source[bytes.end..].starts_with('\n'));
        }
    }
    lines.extend(plain(&source[done..]));
    lines
}

pub fn render(source: &str, page: &Page, picked: Option<&str>, painter: &mut Painter) -> Vec<Line<'static>> {
    let (lines, inline, styles, indents, lists, links, code, table) = Default::default();
    let (width, theme, picked, gap_due) =
        (page.width, page.theme, picked.map(squeezed), source.starts_with('\n'));
    let mut renderer = Renderer {
        width,
        theme,
        picked,
        painter,
        lines,
        inline,
        styles,
        indents,
        lists,
        links,
        code,
        table,
        gap_due,
    };
    petasos::model::markdown::events(&text::harmless(source))
        .into_iter()
        .for_each(|event| renderer.take(event));
    renderer.flush();
    renderer.lines
}

/// Code on the screen has spaces for its tabs, so it is compared without either.
fn squeezed(code: &str) -> String {
    text::harmless(code).split_whitespace().collect()
}

impl Renderer<'_, '_> {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) if let Some(snippet) = &mut self.code => snippet.code.push_str(&text),
            Event::Code(text)
                if self.picked.is_some() && self.picked == Some(squeezed(&without_prompts(&text, ""))) =>
            {
                self.add(&text, self.theme.accent().reversed())
            }
            Event::Code(text) if self.theme.colours(Role::Code) => self.add(&text, self.theme.code()),
            Event::Code(text) => self.add(&format!("`{text}`"), Style::new()),
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => self.add(&text, Style::new()),
            Event::SoftBreak | Event::HardBreak => self.add("\n", Style::new()),
            Event::TaskListMarker(true) => self.add("[✓] ", self.theme.good()),
            Event::TaskListMarker(false) => self.add("[ ] ", self.theme.faint()),
            Event::Rule => {
                self.end_block();
                self.add(&"─".repeat(self.room()), self.theme.faint());
                self.end_block();
            }
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { level, .. } => {
                self.flush();
                self.push_style(if level <= HeadingLevel::H2 {
                    Style::new().bold().underlined()
                } else {
                    Style::new().bold()
                });
            }
            Tag::BlockQuote(_) => {
                self.flush();
                self.leave_gap();
                self.indents.push(Indent { first: None, rest: Span::styled("▎ ", self.theme.faint()) });
            }
            Tag::CodeBlock(kind) => {
                self.flush();
                self.code = Some(Snippet { language: snippets::language(&kind), code: String::new() });
            }
            Tag::List(start) => {
                self.flush();
                self.lists.push(start);
            }
            Tag::Item => {
                let number = self.lists.last_mut().and_then(|next| next.replace((*next)?.saturating_add(1)));
                let bullet = number.map_or("• ".to_owned(), |number| format!("{number}. "));
                let rest = " ".repeat(text::width(&bullet)).into();
                self.indents.push(Indent { first: Some(Span::styled(bullet, self.theme.accent())), rest });
            }
            Tag::Table(alignments) => {
                self.flush();
                self.table = Some(Table { alignments, rows: Vec::new() });
            }
            Tag::TableHead | Tag::TableRow => {
                self.push_style(if tag == Tag::TableHead { Style::new().bold() } else { Style::new() });
                self.table.iter_mut().for_each(|table| table.rows.push(Vec::new()));
            }
            Tag::Emphasis => self.push_style(Style::new().italic()),
            Tag::Strong => self.push_style(Style::new().bold()),
            Tag::Strikethrough => self.push_style(Style::new().crossed_out()),
            Tag::Link { dest_url, .. } => self.open_link(&dest_url),
            Tag::Image { dest_url, .. } => {
                self.add("▣ ", self.theme.accent());
                self.open_link(if dest_url.starts_with("data:") { "image" } else { &dest_url });
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.end_block(),
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_block();
            }
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.flush();
                if self.indents.last().is_some_and(|indent| indent.first.is_some()) {
                    self.emit([Line::default()]);
                }
                self.indents.pop();
            }
            TagEnd::CodeBlock => self.end_code(),
            TagEnd::List(_) => {
                self.lists.pop();
                self.gap_due |= self.lists.is_empty();
            }
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.inline);
                if let Some(row) = self.table.as_mut().and_then(|table| table.rows.last_mut()) {
                    row.push(cell);
                }
            }
            TagEnd::Table => {
                let lines = self.table.take().map(|table| table.lines(self.room(), self.theme.faint()));
                self.emit(lines.unwrap_or_default());
                self.gap_due = true;
            }
            TagEnd::Link | TagEnd::Image => self.close_link(),
            TagEnd::TableHead
            | TagEnd::TableRow
            | TagEnd::Emphasis
            | TagEnd::Strong
            | TagEnd::Strikethrough => {
                self.styles.pop();
            }
            _ => {}
        }
    }

    fn open_link(&mut self, address: &str) {
        self.push_style(Style::new().underlined());
        self.links.push((address.to_owned(), self.inline.len()));
    }

    /// The address is always shown, so a link cannot pass for another.
    fn close_link(&mut self) {
        self.styles.pop();
        let Some((address, start)) = self.links.pop() else { return };
        let label: String = self.inline.iter().skip(start).map(|span| span.content.as_ref()).collect();
        if label != address && !address.is_empty() {
            self.add(&format!(" ({address})"), self.theme.faint());
        }
    }

    fn end_code(&mut self) {
        let Some(snippet) = self.code.take() else { return };
        let painted = (self.theme != Theme::MONO && !snippet.language.is_empty())
            .then(|| (self.painter)(&snippet))
            .flatten();
        let code = snippet.code.trim_end_matches('\n');
        let mut done = 0;
        for (range, colour) in painted.iter().flat_map(|painted| painted.iter()) {
            let end = range.end.min(code.len());
            let (Some(plain), Some(token)) = (code.get(done..range.start), code.get(range.start..end)) else {
                break;
            };
            self.inline
                .extend([plain.to_owned().into(), Span::styled(token.to_owned(), self.theme.tint(*colour))]);
            done = end;
        }
        self.inline.push(code[done..].to_owned().into());
        self.leave_gap();
        // A long block is laid out in several pieces.
        let own = || squeezed(&without_prompts(code, &snippet.language));
        let is_picked = self
            .picked
            .as_ref()
            .is_some_and(|picked| *picked == own() || picked.len() > 4_000 && picked.contains(&own()));
        self.indents.push(Indent {
            first: None,
            rest: if is_picked { Span::styled(PICKED_BAR, self.theme.selected()) } else { "  ".into() },
        });
        self.end_block();
        self.indents.pop();
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn push_style(&mut self, style: Style) {
        self.styles.push(self.style().patch(style));
    }

    fn add(&mut self, text: &str, style: Style) {
        self.inline.push(Span::styled(text.to_owned(), self.style().patch(style)));
    }

    /// The indents that are drawn. However deep the nesting, half the width is left for text.
    fn shown_indents(&self) -> usize {
        let mut used = 0;
        let fits = |indent: &&Indent| {
            used += width_of(std::slice::from_ref(&indent.rest));
            used <= self.width / 2
        };
        self.indents.iter().take_while(fits).count()
    }

    fn room(&self) -> usize {
        let indents = self.indents[..self.shown_indents()].iter();
        self.width - indents.map(|indent| text::width(&indent.rest.content)).sum::<usize>()
    }

    fn end_block(&mut self) {
        self.gap_due |= self.flush();
    }

    /// Lays out the text gathered so far, and returns whether there was any.
    fn flush(&mut self) -> bool {
        let mut spans = std::mem::take(&mut self.inline);
        let Some(last) = spans.last_mut() else { return false };
        last.content = last.content.trim_end_matches('\n').to_owned().into();
        self.emit(wrap(&spans, self.room()));
        true
    }

    fn leave_gap(&mut self) {
        if std::mem::take(&mut self.gap_due) {
            let bars = self.indents[..self.shown_indents()].iter().map(|indent| indent.rest.clone());
            self.lines.push(bars.collect());
        }
    }

    fn emit(&mut self, lines: impl IntoIterator<Item = Line<'static>>) {
        self.leave_gap();
        let shown = self.shown_indents();
        for line in lines {
            let indents = self.indents[..shown]
                .iter_mut()
                .map(|indent| indent.first.take().unwrap_or_else(|| indent.rest.clone()));
            self.lines.push(indents.chain(line.spans).collect());
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn page(width: usize, theme: Theme) -> Page {
        Page::new(width, theme, &petasos::Clock::system())
    }

    fn plain(source: &str, width: usize) -> Vec<String> {
        let lines = render(source, &page(width, Theme::MONO), None, &mut |_| None);
        lines.iter().map(|line| line.to_string().trim_end().to_owned()).collect()
    }

    #[test]
    fn every_construct_has_a_shape() {
        let source = "# Plan\n\n1. **Fire** the `kiln` to cone six, slowly\n   - [x] load\n2. See [notes](https://example.com)\n\n\
                      > Hot.\n> <b>Very.</b>\n\n```sh\necho\tdone\n```\n\n| Cone | °C |\n|---|--:|\n| six | 1222 |\n\n---\n&#27;[2J";
        insta::assert_snapshot!(plain(source, 34).join("\n"));
    }

    #[test]
    fn marks_that_are_no_markup_stay() {
        assert_eq!(plain("__init__.py is 2*3*4, *not* **5**", 40), ["__init__.py is 2*3*4, *not* 5"]);
        let typed = render_as_typed(
            "# note\n3. C:\\*.txt\n```\nls\n```\n7. **b**",
            &page(40, Theme::MONO),
            None,
            &mut |_| None,
        );
        assert_eq!(
            typed.iter().map(Line::to_string).collect::<Vec<_>>(),
            ["# note", "3. C:\\*.txt", "  ls", "7. **b**"]
        );
    }

    #[test]
    fn code_is_coloured_by_its_language() {
        let theme = Theme::TERMINAL;
        let lines = render("```rust\nfn fire() {} // hot\n```", &page(40, theme), None, &mut |snippet| {
            Some(snippet.paint())
        });
        let style_of =
            |text: &str| lines[0].spans.iter().find(|span| span.content.contains(text)).unwrap().style;
        assert_eq!(style_of("fn"), theme.tint(Role::Hermes));
        assert_eq!(style_of("hot"), theme.faint());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_markdown_fits_and_is_harmless(
            pieces in prop::collection::vec(prop::sample::select(
                &["> ", "- ", "1. ", "\n", "\n\n", "```", "|a|窑|\n|-|-|\n", "|", "*", "word ", "[x](y)", "&#27;", "\x1b", "\t", "# ", "<p>"][..],
            ), 0..40),
            width in 4..40usize,
        ) {
            for line in plain(&pieces.concat(), width) {
                prop_assert!(text::width(&line) <= width && !line.contains(char::is_control), "{line:?}");
            }
        }
    }
}
