//! A message as a reader sees it: judging it against a query, and quoting from it.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use super::{Evidence, Folded, Matcher, Term, tool_text};
use crate::model::content::without_preamble;
use crate::model::{Message, MessageKind, Parts, secrets, without_colours, without_memories};

/// What a snippet has before its first mark. It is in bytes, so that wide characters take no more room.
const LEAD: usize = 30;
/// The characters of a snippet.
const LENGTH: usize = 160;
/// No line of text has a word this long, so a cut need not look further for a space.
const LONGEST_WORD: usize = 16;
/// The matches in a text at which a snippet may start.
const MOST_PLACES: usize = 500;

/// The text of a message, with JSON escapes read and colour codes dropped.
pub(super) struct Readable {
    /// What a person or the agent said.
    pub(super) speech: String,
    /// Tool calls, tool output, summaries and Hermes' own notices.
    work: String,
}

impl Readable {
    pub(super) fn of(message: &Message) -> Self {
        let Parts { summary, injected, said: text } = message.parts();
        let is_speech = matches!(message.kind, MessageKind::Prompt | MessageKind::Reply);
        let is_json = message.role == "tool" && (text.contains("{\"") || text.starts_with(['{', '[', '"']));
        let mut work = summary.into_iter().chain(injected).collect::<Vec<_>>().join("\n");
        if !is_speech {
            work.push_str(&if is_json { unescape(&text) } else { text.as_ref().into() });
        }
        for call in &message.tool_calls {
            work.extend(["\n", &call.name, " ", &unescape(&call.arguments)]);
        }
        work.extend(message.tool_name.iter().flat_map(|name| ["\n", name]));
        let speech = if is_speech { &*text } else { "" };
        Self { speech: without_colours(speech).into(), work: without_colours(&work).into() }
    }

    /// Its speech and its work.
    pub(super) fn folded(&self) -> [Folded; 2] {
        [Folded::new(&self.speech), Folded::new(&self.work)]
    }

    /// Its work as a transcript has it, with none of JSON's punctuation. Recalled memories are left out, since
    /// they come from other conversations.
    pub(super) fn shown_work(&self, message: &Message) -> String {
        if self.work.is_empty() {
            return String::new();
        }
        let shown = match message.parts() {
            Parts { said, .. } if message.role == "tool" => tool_text::plain(&said),
            Parts { summary, injected, .. } => summary
                .into_iter()
                .chain(injected.into_iter().map(without_memories))
                .collect::<Vec<_>>()
                .join("\n"),
        };
        let calls = message
            .tool_calls
            .iter()
            .map(|call| format!("\n{} {}", call.name, tool_text::plain(&call.arguments)));
        without_colours(&calls.fold(shown, |all, call| all + &call)).into()
    }

    /// How the message matches, and whether with whole words. `stored` is its text as Hermes indexes it.
    pub(super) fn judge(&self, matcher: &Matcher, stored: &[&str]) -> Option<(Evidence, bool)> {
        if let Some(pattern) = matcher.pattern() {
            let texts = [(&self.speech, Evidence::Speech), (&self.work, Evidence::Work)];
            return texts
                .into_iter()
                .find(|(text, _)| pattern.is_in(text))
                .map(|(_, evidence)| (evidence, true));
        }
        let seen = self.folded();
        let is_seen = |term: &Term| seen.iter().any(|text| term.is_in(text));
        if matcher.accepts(&seen, is_seen) {
            let said = matcher.accepts(&[], |term| term.is_in(&seen[0]));
            let whole = matcher.accepts(&[], |term| seen.iter().any(|text| term.is_whole_in(text)));
            return Some((if said { Evidence::Speech } else { Evidence::Work }, whole));
        }
        let stored = stored.join(" ");
        let stored = Folded::new(&stored);
        let loosely = |term: &Term| is_seen(term) || term.is_in(&stored) || term.is_loosely_in(&stored);
        matcher.accepts(&seen, loosely).then_some((Evidence::Loose, false))
    }

    /// One line around the place with the most of the query's words, and the bytes of it to mark.
    pub(super) fn snippet(&self, matcher: &Matcher, message: &Message) -> (String, Vec<Range<usize>>) {
        let work = self.shown_work(message);
        let work = Some(without_preamble(&work)).filter(|it| !matcher.ranges(it).is_empty()).unwrap_or(&work);
        let [speech, work] = [&*self.speech, work].map(secrets::mask);
        let (at, text) = match best_place(matcher, &speech) {
            Some(at) => (at, speech),
            None => match best_place(matcher, &work) {
                None if !speech.trim().is_empty() => (0, speech),
                at => (at.unwrap_or(0), work),
            },
        };
        let snippet = around(&text, at);
        let marks = matcher.ranges(&snippet);
        (snippet, marks)
    }
}

/// The first match of those after which a snippet would show the most different matches.
fn best_place(matcher: &Matcher, text: &str) -> Option<usize> {
    let found = matcher.ranges(text);
    let variety = |at: usize| {
        let near = found[at..].iter().take_while(|it| it.end < found[at].start + LENGTH - 2 * LEAD);
        near.map(|it| text[it.clone()].to_lowercase()).collect::<HashSet<_>>().len().max(1)
    };
    (0..found.len().min(MOST_PLACES)).min_by_key(|at| Reverse(variety(*at))).map(|at| found[at].start)
}

fn around(text: &str, at: usize) -> String {
    let lead = text.ceil_char_boundary(at.saturating_sub(LEAD));
    let space = text[lead..at].find(char::is_whitespace).filter(|space| lead > 0 && *space < LONGEST_WORD);
    let start = lead + space.unwrap_or(0);
    let mut characters = text[start..].chars().map(|c| if c.is_control() { ' ' } else { c }).peekable();
    let mut line = String::from(if text[..start].trim().is_empty() { "" } else { "…" });
    let (mut length, mut after_space) = (0, true);
    while let Some(c) = characters.next_if(|_| length < LENGTH) {
        if !(after_space && c.is_whitespace()) {
            line.push(if c.is_whitespace() { ' ' } else { c });
            length += 1;
        }
        after_space = c.is_whitespace();
    }
    line.truncate(line.trim_end().len());
    line + if characters.all(char::is_whitespace) { "" } else { "…" }
}

/// Reads the escapes in JSON without parsing it, since tool output is often cut short.
pub(super) fn unescape(json: &str) -> Cow<'_, str> {
    if !json.contains('\\') {
        return json.into();
    }
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut text, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(at) = rest.find('\\') {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        let (c, length) = match (rest.as_bytes().get(1), unit(rest)) {
            (_, Some(first)) => {
                let decoded = char::decode_utf16([first].into_iter().chain(unit(&rest[6..]))).next();
                let c = decoded.and_then(Result::ok).unwrap_or(char::REPLACEMENT_CHARACTER);
                (c, 6 * c.len_utf16())
            }
            (Some(b'n' | b'r'), _) => ('\n', 2),
            (Some(b't' | b'b' | b'f'), _) => (' ', 2),
            (Some(byte @ (b'"' | b'\\' | b'/')), _) => (char::from(*byte), 2),
            _ => ('\\', 1),
        };
        text.push(c);
        rest = &rest[length..];
    }
    (text + rest).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_read_even_in_broken_json() {
        assert_eq!(
            unescape(r#"a\nb \u706f\ud83d\ude00\ud83d \\n \"\q \u12"#),
            "a\nb 灯😀\u{fffd} \\n \"\\q \\u12"
        );
        assert_eq!(unescape("\\u灯塔\\"), "\\u灯塔\\");
    }

    #[test]
    fn a_snippet_is_one_line_and_shows_its_cuts() {
        let text = format!("{}\n\nneedle\t{}", "before ".repeat(20), "after ".repeat(60));
        let snippet = around(&text, text.find("needle").unwrap());
        assert!(snippet.starts_with("…before before before needle after"), "{snippet}");
        assert!(snippet.ends_with('…') && snippet.chars().count() <= LENGTH + 2);
        assert_eq!(around(" short\n", 1), "short");
    }
}
