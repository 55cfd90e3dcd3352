//! Markdown as models write it: with paths, globs, identifiers and formulas outside code spans. Only what is plainly
//! markup is taken for markup, and every other character comes out as text. The screen and HTML both use this.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, CowStr, Event, LinkType, Options, Parser, Tag, TagEnd};
use regex::Regex;

/// Two of Unicode's noncharacters. One keeps the parser from seeing markup, and the other stands for a `|` that ends no cell.
const GUARD: char = '\u{fdd0}';
const PIPE: char = '\u{fdd1}';

/// The events of `source`.
pub fn events(source: &str) -> Vec<Event<'static>> {
    let source = guarded(source);
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut corrector =
        Corrector { source: &source, events: Vec::new(), covered: 0, in_code: false, numbers: Vec::new() };
    let mut parser = Parser::new_ext(&source, options).into_offset_iter();
    while let Some((event, bytes)) = parser.next() {
        match event {
            Event::Start(tag) if !is_plain_markup(&tag, &source, &bytes) && !is_emphasis(&tag) => {
                let mut depth = 1;
                parser.by_ref().find(|(inner, _)| {
                    depth += i32::from(matches!(inner, Event::Start(_)))
                        - i32::from(matches!(inner, Event::End(_)));
                    depth == 0
                });
                corrector.as_written(&tag, bytes);
            }
            event => corrector.take(event, bytes),
        }
    }
    corrector.events
}

/// Disarms the markup whose characters the parser would drop with no event: definitions of links, a `+` or `>` that
/// begins a line of a formula, and a `|` inside a code span in a table.
fn guarded(source: &str) -> String {
    static LINE_START: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?m)^( *)(\+ |>[^ \n]|[-=]{1,2} *$)").ok());
    let source = source.replace("]:", &format!("]{GUARD}:"));
    let source = LINE_START
        .as_ref()
        .map_or(source.as_str().into(), |it| it.replace_all(&source, format!("${{1}}{GUARD}$2")));
    let line = |line: &str| match line.trim_start().starts_with('|')
        && line.matches('`').count().is_multiple_of(2)
    {
        true => (line.split('`').enumerate())
            .map(|(at, piece)| {
                if at % 2 == 1 {
                    piece.replace("\\|", "|").replace('|', &PIPE.to_string())
                } else {
                    piece.into()
                }
            })
            .collect::<Vec<_>>()
            .join("`"),
        false => line.to_owned(),
    };
    source.split_inclusive('\n').map(line).collect()
}

fn unguarded(text: &str) -> CowStr<'static> {
    text.replace(GUARD, "").replace(PIPE, "|").into()
}

fn is_emphasis(tag: &Tag) -> bool {
    matches!(tag, Tag::Emphasis | Tag::Strong | Tag::Strikethrough)
}

fn is_plain_markup(tag: &Tag, source: &str, bytes: &Range<usize>) -> bool {
    let (before, own) = (&source[..bytes.start], &source[bytes.clone()]);
    match tag {
        // `table[i](x)` is a call.
        Tag::Link { link_type: LinkType::Inline, dest_url, .. } | Tag::Image { dest_url, .. } => {
            !before.ends_with(|c: char| c.is_ascii_alphanumeric() || "_])\\".contains(c))
                && dest_url.contains([':', '/', '.', '#'])
                && own.ends_with(&format!("]({dest_url})"))
        }
        // The parser drops the cells of a row beyond those of the head.
        Tag::Table(columns) => own.lines().all(|row| {
            row.trim()
                .replace("\\|", "")
                .trim_start_matches(['|', '>', ' '])
                .trim_end_matches('|')
                .split('|')
                .count()
                <= columns.len()
        }),
        _ => true,
    }
}

/// The marks of an emphasis that is none, such as those of `2*3*4`, `**/*.rs`, `__init__` and `~/a~`.
fn false_emphasis<'a>(source: &'a str, bytes: &Range<usize>, is_single: bool) -> Option<&'a str> {
    let own = &source[bytes.clone()];
    let marks = &own[..if is_single || own.starts_with('~') && !own.starts_with("~~") { 1 } else { 2 }];
    // Only what is near is looked at, or a long run of marks would take quadratic time.
    const NEAR: usize = 32;
    let before = &source[source.floor_char_boundary(bytes.start.saturating_sub(NEAR))..bytes.start];
    let after = &source[bytes.end..source.floor_char_boundary(bytes.end + NEAR)];
    if own.bytes().take(NEAR).filter(|byte| b"*_~".contains(byte)).count() == NEAR || before.ends_with("****")
    {
        return Some(marks);
    }
    let (before, after) = (before.trim_end_matches('*'), after.trim_start_matches('*'));
    let inner = own.trim_matches(['*', '_', '~']);
    let opens = before.chars().next_back().is_none_or(|c| !c.is_ascii_graphic() || "([\"'|>".contains(c));
    let closes = after
        .trim_start_matches(|c| ".,;:!?)]\"'|".contains(c))
        .chars()
        .next()
        .is_none_or(|c| !c.is_ascii_graphic())
        || after.starts_with(['|', ']'])
        || marks == "**" && after.starts_with(['-', '\'', '(']);
    let is_path_like = inner.starts_with(['/', '.', '\\', ','])
        || inner.ends_with(['/', '\\', '-', '=', '^'])
        || inner.ends_with(" .");
    let is_one_word = !inner.contains(char::is_whitespace);
    let is_doubtful = match marks {
        "**" | "~~" => false,
        "~" => true,
        _ => is_one_word || inner.contains(|c| "*_/\\^={}".contains(c)),
    };
    (!opens || !closes || is_path_like || is_doubtful).then_some(marks)
}

struct Corrector<'a> {
    source: &'a str,
    events: Vec<Event<'static>>,
    /// The end of the last text in the source.
    covered: usize,
    in_code: bool,
    /// The number that the next item of each open list would get.
    numbers: Vec<Option<u64>>,
}

impl Corrector<'_> {
    fn text(&mut self, text: &str) {
        self.events.push(Event::Text(unguarded(text)));
    }

    fn as_written(&mut self, tag: &Tag, bytes: Range<usize>) {
        let is_block = matches!(tag, Tag::Table(_));
        self.events.extend(is_block.then_some(Event::Start(Tag::Paragraph)));
        self.covered = bytes.end;
        for (at, line) in self.source[bytes].lines().enumerate() {
            self.events.extend((at > 0).then_some(Event::SoftBreak));
            self.text(line);
        }
        self.events.extend(is_block.then_some(Event::End(TagEnd::Paragraph)));
    }

    fn take(&mut self, event: Event, bytes: Range<usize>) {
        let (source, own) = (self.source, &self.source[bytes.clone()]);
        let event = match event {
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis)
                if let Some(marks) = false_emphasis(source, &bytes, true) =>
            {
                return self.text(marks);
            }
            Event::Start(Tag::Strong | Tag::Strikethrough)
            | Event::End(TagEnd::Strong | TagEnd::Strikethrough)
                if let Some(marks) = false_emphasis(source, &bytes, false) =>
            {
                return self.text(marks);
            }
            Event::Text(text) if self.in_code => Event::Text(unguarded(&text)),
            // The source has the entities as they were written, and a backslash before the text that it escapes.
            Event::Text(_) => {
                let is_escaped = bytes.start > self.covered && source[..bytes.start].ends_with('\\');
                self.covered = bytes.end;
                return self.text(&source[bytes.start - usize::from(is_escaped)..bytes.end]);
            }
            Event::HardBreak if own.starts_with('\\') => {
                self.text("\\");
                event
            }
            Event::Code(text) => Event::Code(unguarded(&text)),
            Event::Html(text) => Event::Html(unguarded(&text)),
            Event::InlineHtml(text) => Event::InlineHtml(unguarded(&text)),
            Event::Start(Tag::CodeBlock(ref kind)) => {
                self.in_code = true;
                // More than a language after the fence is often the file's name.
                if let CodeBlockKind::Fenced(info) = kind
                    && info.contains([' ', ':', '/', '.'])
                {
                    self.events.push(Event::Start(Tag::Paragraph));
                    self.text(own.lines().next().unwrap_or_default().trim_start_matches(['`', '~', ' ']));
                    self.events.push(Event::End(TagEnd::Paragraph));
                }
                event
            }
            Event::End(TagEnd::CodeBlock) => {
                self.in_code = false;
                event
            }
            Event::Start(Tag::List(first)) => {
                self.numbers.push(first);
                event
            }
            Event::End(TagEnd::List(_)) => {
                self.numbers.pop();
                event
            }
            // Markdown would number the items anew, and a list of years or steps must keep its own.
            Event::Start(Tag::Item) if let Some(Some(next)) = self.numbers.last_mut() => {
                let written =
                    own.trim_start().split(['.', ')']).next().and_then(|it| it.parse().ok()).unwrap_or(*next);
                if std::mem::replace(next, written + 1) != written {
                    self.events
                        .extend([Event::End(TagEnd::List(true)), Event::Start(Tag::List(Some(written)))]);
                }
                event
            }
            event => event,
        };
        self.events.push(event.into_static());
    }
}
