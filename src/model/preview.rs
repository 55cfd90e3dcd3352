//! How a conversation began, in one line.

use super::{JSON_PREFIX, content, secrets};

/// The gateway puts a group's earlier chatter before this line.
const NEW_MESSAGE: &str = "\n\n[New message]\n";
const OPENING_CHARACTERS: usize = 200;

#[derive(Clone, Debug, Default)]
pub(crate) struct Opening {
    /// Enough to fill a wide column, and there for a prompt with an image too.
    pub(crate) text: String,
    /// What `hermes sessions list` shows: 60 characters, and nothing for a prompt with an image.
    pub(crate) preview: String,
}

impl Opening {
    /// `None` if the stored prompt is only a summary of earlier turns.
    pub(crate) fn from_prompt(stored: String) -> Option<Self> {
        let has_parts = stored.starts_with(JSON_PREFIX);
        let (text, attachments) = content::decode(stored);
        let said = match content::split_summary(&text) {
            (Some(_), "") => return None,
            (_, said) => said.split_once(NEW_MESSAGE).map_or(said, |(_, new)| new),
        };
        let skill = skill_invocation(said);
        let said = skill.as_deref().unwrap_or(said);
        // Masked before it is cut, so that no part of a key is left. None is longer than this.
        let said = &*secrets::mask(&said[..said.floor_char_boundary(4_096)]);
        let start: String = said.trim_start().chars().take(OPENING_CHARACTERS).collect();
        let text = match attachments.first() {
            Some(attachment) if start.is_empty() => format!("[{}]", attachment.kind),
            _ => start.split_whitespace().collect::<Vec<_>>().join(" "),
        };
        Some(Self { text, preview: if has_parts { String::new() } else { as_hermes_lists(said) } })
    }
}

/// `/NAME — REQUEST` for a prompt into which Hermes has put a whole skill, or a bundle of them.
fn skill_invocation(prompt: &str) -> Option<String> {
    let (name, body) = prompt.strip_prefix("[IMPORTANT: The user has invoked the \"")?.split_once('"')?;
    let (request, end) = match body.starts_with(" skill bundle,") {
        true => (body.split_once("\nUser instruction: "), "\n\n[Loaded as part of the "),
        false => (body.rsplit_once("alongside the skill invocation: "), "\n\n[Runtime note:"),
    };
    let request = request.and_then(|(_, request)| request.split(end).next()).unwrap_or_default();
    let command = format!("/{}", name.trim().trim_start_matches('/'));
    Some(match request.split_whitespace().take(OPENING_CHARACTERS).collect::<Vec<_>>().join(" ") {
        request if request.is_empty() => command,
        request => format!("{command} — {request}"),
    })
}

fn as_hermes_lists(said: &str) -> String {
    let line: String =
        said.chars().take(63).map(|c| if matches!(c, '\r' | '\n') { ' ' } else { c }).collect();
    let line = line.trim();
    match line.char_indices().nth(60) {
        Some((cut, _)) => format!("{}...", &line[..cut]),
        None => line.to_owned(),
    }
}
