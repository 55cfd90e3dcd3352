//! A conversation as Markdown to read or to hand to another agent: what was said, and a line for each tool call.

use petasos::export::closed_markdown;
use petasos::model::{Conversation, Message, MessageKind};

use crate::text;

pub fn as_markdown(row: &Conversation, messages: &[Message]) -> String {
    let title = text::one_line(if row.label().is_empty() { &row.id } else { row.label() });
    let (mut markdown, mut speaker) = (format!("# {title}\n\n"), "");
    markdown.extend(row.cwd.iter().map(|cwd| format!("Working directory: {}\n\n", text::one_line(cwd))));
    for message in messages.iter().filter(|it| !it.hidden) {
        let parts = message.parts();
        // A summary at the start stands for turns that the conversation does not have.
        if let Some(summary) = parts.summary.filter(|_| speaker.is_empty()) {
            markdown += &format!("## Summary of earlier turns\n\n{}", closed_markdown(summary));
        }
        let name = match message.kind {
            MessageKind::Prompt => "User",
            MessageKind::Reply => "Assistant",
            _ => continue,
        };
        if std::mem::replace(&mut speaker, name) != name {
            markdown += &format!("## {name}\n\n");
        }
        markdown.extend(Some(parts.said.trim()).filter(|said| !said.is_empty()).map(closed_markdown));
        markdown.extend(message.attachments.iter().map(|it| format!("[{} left out]\n\n", it.kind)));
        markdown.extend(
            message.tool_calls.iter().map(|call| format!("> Called {}: {}\n\n", call.name, call.gist())),
        );
    }
    text::for_clipboard(markdown.trim_end()) + "\n"
}
