//! A tool's arguments or result as plain text for a snippet. It parses no JSON, since that is often cut short.

use super::text::unescape;
use crate::model::tool::{MAIN_RESULTS, TELLING_ARGUMENTS};

/// Whether a field's text is the whole point, so that its name says nothing.
fn is_telling(name: &str) -> bool {
    TELLING_ARGUMENTS.contains(&name) || MAIN_RESULTS.contains(&name)
}

/// What a transcript leaves out as well.
const EMPTY: [&str; 3] = ["null", "exit_code: 0", ""];

pub(super) fn plain(stored: &str) -> String {
    // Hermes puts some results behind a line of its own.
    let start =
        if stored.starts_with("[{") || stored.starts_with("[\"") { Some(0) } else { stored.find("{\"") };
    let Some(start) = start.or(["{", "\""].iter().any(|it| stored.starts_with(it)).then_some(0)) else {
        return stored.into();
    };
    let (mut parts, mut rest, mut name) = (vec![stored[..start].to_owned()], &stored[start..], None);
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || "{}[],".contains(c));
        let (value, after) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_at(closing_quote(quoted)),
            None if rest.is_empty() => break,
            None => rest.split_at(rest.find(['"', ',', '}', ']', '{', '[']).unwrap_or(rest.len())),
        };
        let is_quoted = rest.starts_with('"');
        rest = after.strip_prefix('"').filter(|_| is_quoted).unwrap_or(after);
        if let Some(after) = rest.trim_start().strip_prefix(':').filter(|_| is_quoted) {
            parts.extend(
                name.replace(value).filter(|it| !is_telling(it)).map(|it| format!("{}:", unescape(it))),
            );
            rest = after;
            continue;
        }
        let named = name.take().filter(|it| !is_telling(it)).map(|it| format!("{}: ", unescape(it)));
        let part = named.unwrap_or_default() + &unescape(value.trim_end());
        parts.extend((!EMPTY.contains(&value) && !EMPTY.contains(&&*part)).then_some(part));
    }
    parts.join("\n").trim_start().to_owned()
}

/// The text's length, if it is cut off before one.
fn closing_quote(text: &str) -> usize {
    let mut is_escaped = false;
    let closes = |byte: u8| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    };
    text.bytes().position(closes).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::plain;

    #[test]
    fn json_reads_as_text_even_where_it_is_nested_or_cut() {
        for (stored, expected) in [
            (r#"{"output": "a \"b\"\nc\\", "exit_code": 0, "error": null}"#, "a \"b\"\nc\\"),
            (
                r#"{"data": {"web": [{"title": "Kilns", "url": "x.org"}]}, "n": 2}"#,
                "data:\nweb:\ntitle: Kilns\nx.org\nn: 2",
            ),
            (
                r#"Saved: {"path": "a.rs", "exit_code": 1, "note": "cut sh"#,
                "Saved: \na.rs\nexit_code: 1\nnote: cut sh",
            ),
            ("[warn] plain text, {as it is}", "[warn] plain text, {as it is}"),
        ] {
            assert_eq!(plain(stored), expected);
        }
    }
}
