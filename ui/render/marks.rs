//! Finding text, and marking it on the screen.

use std::ops::Range;
use std::sync::Arc;

use petasos::query::search::Matcher;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

type Finder = dyn Fn(&str) -> Vec<Range<usize>> + Send + Sync;

/// Something to look for. It gives the byte ranges at which it occurs, in order.
#[derive(Clone)]
pub struct Needle {
    finder: Arc<Finder>,
    /// Whether a whole text is a hit, where one word of several is not enough.
    accepts: Option<Matcher>,
}

impl Needle {
    fn new(finder: impl Fn(&str) -> Vec<Range<usize>> + Send + Sync + 'static) -> Self {
        Self { finder: Arc::new(finder), accepts: None }
    }

    /// The words of a search.
    pub fn of_search(matcher: Matcher) -> Self {
        Self { accepts: Some(matcher.clone()), ..Self::new(move |text| matcher.ranges(text)) }
    }

    pub fn accepts(&self, text: &str) -> bool {
        self.accepts.as_ref().is_none_or(|matcher| matcher.accepts_text(text))
    }

    /// This very text, in any case.
    pub fn literal(text: &str) -> Self {
        use unicode_normalization::UnicodeNormalization;
        let forms = [text.to_owned(), text.nfc().collect(), text.nfd().collect()]
            .map(|it: String| regex::escape(&it));
        let pattern = regex::RegexBuilder::new(&forms.join("|")).case_insensitive(true).build().ok();
        Self::new(move |text| {
            pattern.iter().flat_map(|it| it.find_iter(text)).map(|found| found.range()).collect()
        })
    }

    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        (self.finder)(text)
    }
}

/// `line` with `style` laid over these byte ranges of its text.
pub fn marked(line: &Line, ranges: &[Range<usize>], style: Style) -> Line<'static> {
    let (mut spans, mut offset) = (Vec::new(), 0);
    for span in &line.spans {
        let text = span.content.as_ref();
        let local = |at: usize| text.floor_char_boundary(at.saturating_sub(offset));
        let mut done = 0;
        for range in ranges {
            let (start, end) = (local(range.start).max(done), local(range.end));
            if start < end {
                spans.push(Span::styled(text[done..start].to_owned(), span.style));
                spans.push(Span::styled(text[start..end].to_owned(), span.style.patch(style)));
                done = end;
            }
        }
        spans.push(Span::styled(text[done..].to_owned(), span.style));
        offset += text.len();
    }
    Line::from(spans).style(line.style)
}
