//! The encodings of `messages.content` and `messages.tool_calls`. Nothing here can fail: what does not
//! parse stays text.

use std::borrow::Cow;

use serde_json::Value;

use super::{Attachment, ToolCall};

/// Content that starts this way is JSON, usually a list of parts.
pub(crate) const JSON_PREFIX: &str = "\0json:";

const SUMMARY_STARTS: [&str; 2] = ["[CONTEXT COMPACTION — REFERENCE ONLY]", "[CONTEXT SUMMARY]:"];
const SUMMARY_END: &str = "\n--- END OF CONTEXT SUMMARY";
const PRIOR_START: &str = "[PRIOR CONTEXT";
const PRIOR_END: &str = "[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]";

/// Splits stored content into its text and its other parts.
pub(crate) fn decode(stored: String) -> (String, Vec<Attachment>) {
    let Some(value) = stored.strip_prefix(JSON_PREFIX).and_then(parse_json) else {
        return (stored, Vec::new());
    };
    let (mut texts, mut attachments) = (Vec::new(), Vec::new());
    collect_parts(value, &mut texts, &mut attachments);
    (texts.join("\n"), attachments)
}

fn collect_parts(value: Value, texts: &mut Vec<String>, attachments: &mut Vec<Attachment>) {
    match value {
        Value::Null => {}
        Value::String(text) => texts.push(text),
        Value::Array(parts) => parts.into_iter().for_each(|part| collect_parts(part, texts, attachments)),
        Value::Object(mut part) => {
            if let Some(inner) = part.remove("text").or_else(|| part.remove("content")) {
                collect_parts(inner, texts, attachments);
            } else if let Some(kind) = part.get("type").and_then(Value::as_str) {
                attachments.push(attachment(kind, &part));
            } else {
                texts.push(Value::Object(part).to_string());
            }
        }
        scalar => texts.push(scalar.to_string()),
    }
}

fn attachment(kind: &str, part: &serde_json::Map<String, Value>) -> Attachment {
    let payload = [kind, "image_url", "source"].iter().find_map(|key| part.get(*key)).unwrap_or(&Value::Null);
    let field = |name| payload.get(name).and_then(Value::as_str);
    let address = payload.as_str().or_else(|| field("url"));
    let (detail, data) = match address.and_then(|address| address.strip_prefix("data:")) {
        Some(inline) => (inline.split([';', ',']).next(), inline.split_once(',').map(|(_, data)| data)),
        None => (address.or_else(|| field("media_type")).or_else(|| field("filename")), field("data")),
    };
    Attachment {
        kind: if kind.contains("image") { "image" } else { kind }.to_owned(),
        detail: detail.map(|detail| detail.chars().take(200).collect()),
        bytes: data.map(|base64| base64.trim_end_matches('=').len() as u64 * 3 / 4),
    }
}

/// Reads a list of calls, flat calls, or one bare call. Anything else is no call, as it is for Hermes.
pub(crate) fn tool_calls(stored: &str) -> Vec<ToolCall> {
    let items = match parse_json(stored) {
        Some(Value::Array(items)) => items,
        Some(item) => vec![item],
        None => Vec::new(),
    };
    let calls = items.iter().filter(|item| item.is_object()).map(|item| {
        let function = item.get("function").filter(|function| function.is_object()).unwrap_or(item);
        ToolCall {
            id: item.get("id").or_else(|| item.get("call_id")).and_then(Value::as_str).map(Into::into),
            name: function.get("name").and_then(Value::as_str).unwrap_or_default().to_owned(),
            arguments: match function.get("arguments") {
                Some(Value::String(arguments)) => arguments.clone(),
                Some(Value::Null) | None => String::new(),
                Some(arguments) => arguments.to_string(),
            },
        }
    });
    calls.collect()
}

/// Separates a compaction summary from the real turn that can share its row, before or after it.
pub(crate) fn split_summary(text: &str) -> (Option<&str>, &str) {
    let start = text.trim_start();
    if SUMMARY_STARTS.iter().any(|prefix| start.starts_with(prefix)) {
        return match start.split_once(SUMMARY_END) {
            Some((summary, rest)) => (Some(summary.trim_end()), after_line(rest)),
            None => (Some(start), ""),
        };
    }
    match start.strip_prefix(PRIOR_START).and_then(|rest| rest.split_once(PRIOR_END)) {
        Some((prior, summary)) => {
            let summary = summary.split_once(SUMMARY_END).map_or(summary, |(summary, _)| summary);
            (Some(summary.trim()), after_line(prior))
        }
        None => (None, text),
    }
}

/// A summary without its first line, if that only holds Hermes' instructions to the model.
pub(crate) fn without_preamble(text: &str) -> &str {
    if text.starts_with("[CONTEXT COMPACTION") && text.contains('\n') { after_line(text) } else { text }
}

/// A summary with the opening by which it is recognised when it stands alone.
pub(crate) fn as_summary(summary: &str) -> Cow<'_, str> {
    match split_summary(summary) {
        (Some(_), _) => summary.into(),
        (None, _) => format!("{} {summary}", SUMMARY_STARTS[0]).into(),
    }
}

fn after_line(text: &str) -> &str {
    text.split_once('\n').map_or("", |(_, rest)| rest.trim())
}

/// Parses JSON that Python wrote, which can hold half of a surrogate pair.
pub(crate) fn parse_json(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().or_else(|| serde_json::from_str(&replace_lone_surrogates(text)?).ok())
}

fn replace_lone_surrogates(json: &str) -> Option<String> {
    let unit_at = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended: Option<String> = None;
    let mut at = 0;
    while let Some(offset) =
        json.as_bytes().get(at..).and_then(|rest| rest.iter().position(|byte| *byte == b'\\'))
    {
        at += offset;
        at += match (unit_at(at), unit_at(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 12,
            (Some(0xd800..=0xdfff), _) => {
                mended.get_or_insert_with(|| json.to_owned()).replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_give_text_and_attachments() {
        let stored = r#"[{"type":"text","text":"look \ud83d \ud83d\ude00 \\ud83d"},
            {"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]"#;
        let (text, attachments) = decode(format!("{JSON_PREFIX}{stored}"));
        assert_eq!(text, "look \u{fffd} 😀 \\ud83d");
        assert_eq!(
            attachments,
            [Attachment { kind: "image".into(), detail: Some("image/png".into()), bytes: Some(3) }]
        );
    }

    #[test]
    fn content_that_does_not_parse_stands_as_it_is() {
        assert_eq!(decode("\0json:[oops".into()).0, "\0json:[oops");
        assert_eq!(decode("\0json:{\"a\":1}".into()).0, "{\"a\":1}");
    }

    #[test]
    fn calls_read_in_every_stored_shape() {
        for stored in [
            r#"[{"function":{"name":"patch","arguments":"{\"a\":1}"}}]"#,
            r#"[{"name":"patch","arguments":{"a":1}}]"#,
            r#"{"name":"patch","arguments":"{\"a\":1}"}"#,
        ] {
            assert_eq!(
                tool_calls(stored),
                [ToolCall { id: None, name: "patch".into(), arguments: "{\"a\":1}".into() }]
            );
        }
        assert_eq!(tool_calls("[{"), []);
    }

    #[test]
    fn a_summary_is_parted_from_the_turn_in_its_row() {
        let after = "[CONTEXT SUMMARY]: so far\n\n--- END OF CONTEXT SUMMARY ---\n\nGo on.";
        assert_eq!(split_summary(after), (Some("[CONTEXT SUMMARY]: so far"), "Go on."));
        let before = format!("[PRIOR CONTEXT]\nGo on.\n\n{PRIOR_END}\n\nso far");
        assert_eq!(split_summary(&before), (Some("so far"), "Go on."));
        assert_eq!(split_summary("what is [CONTEXT SUMMARY]:?"), (None, "what is [CONTEXT SUMMARY]:?"));
    }
}
