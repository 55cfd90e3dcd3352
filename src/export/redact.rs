//! Masking secrets in every part of a record.

use std::borrow::Cow;

use serde_json::Value;

use crate::model::{Conversation, Message, secrets};

pub(super) fn text(text: &str) -> Cow<'_, str> {
    // Any run of letters turns up in an encoded image, and a mask would only break it.
    let image = text.strip_prefix("data:image/").and_then(|rest| rest.split_once(";base64,"));
    let is_encoded =
        |part: &str| part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    if image.is_some_and(|(kind, data)| is_encoded(kind) && is_encoded(data)) {
        text.into()
    } else {
        secrets::mask(text)
    }
}

pub(super) fn in_place(stored: &mut String) {
    if let Cow::Owned(masked) = text(stored) {
        *stored = masked;
    }
}

pub(super) fn value(json: &mut Value) {
    match json {
        Value::String(stored) => in_place(stored),
        Value::Array(items) => items.iter_mut().for_each(value),
        Value::Object(members) => {
            for (mut name, mut member) in std::mem::take(members) {
                match &mut member {
                    Value::String(secret) if secrets::is_secret_name(&name) => {
                        *secret = secrets::abridge(secret)
                    }
                    other => value(other),
                }
                in_place(&mut name);
                members.insert(name, member);
            }
        }
        _ => {}
    }
}

/// Masks the keys in every part of it.
#[doc(hidden)]
pub fn message(message: &mut Message) {
    let calls = message.tool_calls.iter_mut().flat_map(|call| [&mut call.name, &mut call.arguments]);
    let details = message.attachments.iter_mut().filter_map(|attachment| attachment.detail.as_mut());
    let own = [&mut message.text, &mut message.reasoning, &mut message.tool_name, &mut message.error]
        .into_iter()
        .flatten();
    calls.chain(details).chain(own).for_each(in_place);
}

/// Masks the keys in the texts of a row. Its label and its preview are always masked.
#[doc(hidden)]
pub fn row(row: &mut Conversation) {
    [&mut row.title, &mut row.note, &mut row.cwd, &mut row.workspace, &mut row.model, &mut row.git_branch]
        .into_iter()
        .flatten()
        .for_each(in_place);
}
