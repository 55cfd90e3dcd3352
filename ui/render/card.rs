//! From messages to what a transcript shows: speech, and folds for reasoning, tool calls, summaries and notices.

use std::ops::Range;

use petasos::Result;
use petasos::model::{Attachment, Message, MessageKind, Parts, ToolCall, ToolResult};
use petasos::query::Entry;
use petasos::service::{Call, Source, questions};

use super::chunks::Chunk;
use super::{Copyable, chunks, snippets};
use crate::format;

/// A result this close behind its call is shown with it. Being fixed, it makes a card the same
/// whichever stretch of the transcript it was read with.
pub const REACH: usize = 16;

/// What one message shows. A tool's result is in the card of its call, and its own is then empty.
#[derive(Clone, Debug, Default)]
pub struct Card {
    pub items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub message_id: i64,
    pub head: Head,
    pub text: String,
    pub chunks: Vec<Chunk>,
    /// A blank line comes first. Only folds stand directly under each other.
    pub spaced: bool,
}

#[derive(Clone, Debug)]
pub enum Head {
    Speech {
        role: String,
        at: Option<f64>,
        attachments: Vec<String>,
    },
    Reasoning,
    Tool {
        name: String,
        gist: String,
        size: String,
        failed: bool,
        command: Option<String>,
        /// The bytes of the text that are a diff.
        diff: Range<usize>,
    },
    /// What Hermes wrote or added by itself.
    Notice {
        name: &'static str,
        error: Option<String>,
    },
    /// Where a branch parts from this conversation.
    Fork(String),
    /// Where Hermes replaced earlier turns by a summary.
    Compaction,
}

impl Item {
    fn new(message: &Message, head: Head, text: &str) -> Self {
        let text = text.trim_start_matches(['\n', '\r']).trim_end();
        let chunks = chunks::split(text);
        Self { message_id: message.id, head, text: text.to_owned(), chunks, spaced: true }
    }

    pub fn is_fold(&self) -> bool {
        !matches!(self.head, Head::Speech { .. })
    }

    /// The code blocks and commands in it.
    pub fn copyables(&self) -> Vec<Copyable> {
        match &self.head {
            Head::Speech { .. } => snippets::copyables(&self.text),
            Head::Tool { command: Some(command), .. } => {
                vec![Copyable { text: command.clone(), language: "sh".into(), at: None }]
            }
            _ => Vec::new(),
        }
    }

    /// The pieces that are laid out apart: the head, then each chunk unless it is folded away.
    pub fn parts(&self, open: bool) -> usize {
        if self.is_fold() && !open { 1 } else { 1 + self.chunks.len() }
    }
}

/// The messages of a conversation, not yet read.
pub struct Transcript<'a> {
    pub source: &'a Source,
    pub entries: &'a [Entry],
    /// The last message that a branch has from its parent, and what the parent is called.
    pub fork: Option<&'a (i64, String)>,
}

impl Transcript<'_> {
    /// The cards of `entries[wanted]`. Each message goes through `prepare` first.
    pub fn cards(
        &self,
        wanted: Range<usize>,
        prepare: impl Fn(&mut Message),
        call: &mut Call,
    ) -> Result<Vec<Card>> {
        let start = wanted.start.saturating_sub(REACH).min(self.entries.len());
        let entries = self.entries[start..(wanted.end + REACH).min(self.entries.len())].to_vec();
        let mut messages = self.source.ask(questions::Messages { entries }, call)?;
        messages.iter_mut().for_each(prepare);
        Ok(self.cards_from(wanted, &messages))
    }

    /// `messages` are those of `wanted`, and of [`REACH`] entries on each side.
    pub fn cards_from(&self, wanted: Range<usize>, messages: &[Message]) -> Vec<Card> {
        let start = wanted.start.saturating_sub(REACH).min(self.entries.len());
        let mut cards = cards_of(messages, start > 0);
        cards.truncate(wanted.end - start);
        if let Some((id, parent)) = self.fork
            && let Some((message, card)) =
                messages.iter().zip(&mut cards).find(|(message, _)| message.id == *id)
        {
            card.items.push(Item::new(message, Head::Fork(parent.clone()), ""));
        }
        cards.split_off((wanted.start - start).min(cards.len()))
    }
}

/// One for each message. `follows` says whether anything stands above the first.
pub fn cards_of(messages: &[Message], follows: bool) -> Vec<Card> {
    let mut cards: Vec<_> = (0..messages.len()).map(|at| card(messages, at)).collect();
    let mut after_fold = None;
    for item in cards.iter_mut().flat_map(|card| &mut card.items) {
        let is_call = matches!(item.head, Head::Tool { .. } | Head::Reasoning);
        item.spaced = after_fold.map_or(follows, |after_fold: bool| !(after_fold && is_call));
        after_fold = Some(is_call);
    }
    cards
}

fn card(messages: &[Message], at: usize) -> Card {
    let message = &messages[at];
    let mut items = Vec::new();
    if message.hidden {
        return Card { items };
    }
    if message.role == "tool" {
        let call = (at.saturating_sub(REACH)..at).rev().find(|earlier| messages[*earlier].role != "tool");
        let shown_with = |call: usize| {
            (0..messages[call].tool_calls.len()).any(|nth| result_of(messages, call, nth) == Some(at))
        };
        if !call.is_some_and(|call| !messages[call].hidden && shown_with(call)) {
            items.push(tool_item(message, None, Some(message)));
        }
        return Card { items };
    }
    let Parts { summary, injected, said, .. } = message.parts();
    items.extend(summary.map(|summary| Item::new(message, Head::Compaction, summary)));
    items
        .extend(message.reasoning.as_deref().map(|reasoning| Item::new(message, Head::Reasoning, reasoning)));
    let says_nothing = said.trim().is_empty() && message.attachments.is_empty();
    if !says_nothing || items.is_empty() && injected.is_empty() && message.tool_calls.is_empty() {
        let attachments = message.attachments.iter().map(placeholder).collect();
        items.push(Item::new(
            message,
            Head::Speech { role: message.role.clone(), at: message.timestamp, attachments },
            &said,
        ));
    }
    if !injected.is_empty() {
        let name = match message.kind {
            MessageKind::Prompt => "added by Hermes",
            _ if message.error.is_some() => "the turn failed",
            _ if message.role == "system" => "system",
            _ => "notice",
        };
        let text = message.error.as_deref().into_iter().chain(injected).collect::<Vec<_>>().join("\n\n");
        items.push(Item::new(message, Head::Notice { name, error: message.error.clone() }, &text));
    }
    for (nth, call) in message.tool_calls.iter().enumerate() {
        let result = result_of(messages, at, nth).map(|result| &messages[result]);
        items.push(tool_item(message, Some(call), result));
    }
    Card { items }
}

/// Where the answer to the `nth` call of `messages[at]` is. Calls that share an id are answered in order.
fn result_of(messages: &[Message], at: usize, nth: usize) -> Option<usize> {
    let calls = &messages[at].tool_calls;
    let earlier_twins = calls[..nth].iter().filter(|call| call.id == calls[nth].id).count();
    let results = (at + 1..messages.len()).take(REACH).take_while(|later| messages[*later].role == "tool");
    results
        .filter(|later| messages[*later].tool_call_id == calls[nth].id && !messages[*later].hidden)
        .nth(earlier_twins)
}

fn tool_item(owner: &Message, call: Option<&ToolCall>, answer: Option<&Message>) -> Item {
    let mut result = ToolResult::of(answer.and_then(|it| it.text.as_deref()).unwrap_or_default());
    answer.iter().flat_map(|it| &it.attachments).for_each(|it| result.text.extend(["\n", &placeholder(it)]));
    let diff = result
        .diff
        .or_else(|| call.filter(|_| result.failure.is_none())?.requested_diff())
        .unwrap_or_default();
    let changed = |sign| diff.lines().filter(|line| diff_sign(line) == Some(sign)).count();
    let size = match &result.failure {
        Some(failure) => failure.clone(),
        None if answer.is_none() => "no result".to_owned(),
        None if !diff.is_empty() => format!("+{} −{}", changed('+'), changed('-')),
        None => format::counted(result.text.lines().count() as u64, "line"),
    };
    let arguments = call.map(ToolCall::listed_arguments).unwrap_or_default();
    let pieces = [arguments.trim(), diff.trim_matches(['\n', '\r']), &result.text];
    let start = if pieces[0].is_empty() { 0 } else { pieces[0].len() + 2 };
    let head = Head::Tool {
        name: call.map(|call| call.name.as_str()).or(owner.tool_name.as_deref()).unwrap_or("tool").into(),
        gist: call.map(ToolCall::gist).unwrap_or_default(),
        size,
        failed: result.failure.is_some(),
        command: call.and_then(ToolCall::command),
        diff: start..start + pieces[1].len(),
    };
    Item::new(owner, head, &pieces.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n"))
}

/// `+` or `-`, if this line of a diff adds or removes one.
pub(super) fn diff_sign(line: &str) -> Option<char> {
    let names_a_file = ["+++ ", "--- a/", "--- /"].iter().any(|start| line.starts_with(start));
    line.chars().next().filter(|sign| matches!(sign, '+' | '-') && !names_a_file)
}

fn placeholder(attachment: &Attachment) -> String {
    let details = attachment.detail.clone().into_iter().chain(attachment.bytes.map(format::bytes));
    details.fold(format!("▣ {}", attachment.kind), |line, detail| format!("{line} · {detail}"))
}
