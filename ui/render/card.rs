//! From messages to what a transcript shows: speech, and folds for reasoning, tool calls and summaries.

use std::ops::Range;

use petasos::Result;
use petasos::model::{Attachment, Message, ToolCall};
use petasos::query::Entry;
use petasos::service::{Call, Source, questions};

use super::chunks::Chunk;
use super::{chunks, tool};
use crate::format;

/// A result this close behind its call is shown with it. Being fixed, it makes a card the same
/// whichever stretch of the transcript it was read with.
const REACH: usize = 16;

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
    },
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

    /// The pieces that are laid out apart: the head, then each chunk unless it is folded away.
    pub fn parts(&self, open: bool) -> usize {
        if self.is_fold() && !open { 1 } else { 1 + self.chunks.len() }
    }
}

/// The cards of `entries[wanted]`.
pub fn read_cards(
    source: &Source,
    entries: &[Entry],
    wanted: Range<usize>,
    call: &mut Call,
) -> Result<Vec<Card>> {
    let start = wanted.start.saturating_sub(REACH).min(entries.len());
    let entries = entries[start..(wanted.end + REACH).min(entries.len())].to_vec();
    let messages = source.ask(questions::Messages { entries }, call)?;
    let mut cards: Vec<_> =
        (0..messages.len().min(wanted.end - start)).map(|at| card(&messages, at)).collect();
    let mut after_fold = None;
    for item in cards.iter_mut().flat_map(|card| &mut card.items) {
        let is_call = matches!(item.head, Head::Tool { .. } | Head::Reasoning);
        item.spaced = after_fold.map_or(start > 0, |after_fold: bool| !(after_fold && is_call));
        after_fold = Some(is_call);
    }
    Ok(cards.split_off((wanted.start - start).min(cards.len())))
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
    let (summary, speech) = message.summary_and_speech();
    items.extend(summary.map(|summary| Item::new(message, Head::Compaction, summary)));
    items
        .extend(message.reasoning.as_deref().map(|reasoning| Item::new(message, Head::Reasoning, reasoning)));
    let says_nothing = speech.trim().is_empty() && message.attachments.is_empty();
    if !says_nothing || items.is_empty() && message.tool_calls.is_empty() {
        let attachments = message.attachments.iter().map(placeholder).collect();
        let role = if message.is_from_hermes_itself() { "notice" } else { &message.role }.to_owned();
        items.push(Item::new(message, Head::Speech { role, at: message.timestamp, attachments }, speech));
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

fn tool_item(owner: &Message, call: Option<&ToolCall>, result: Option<&Message>) -> Item {
    let outcome = result.map(|result| {
        let mut outcome = tool::outcome(result.text.as_deref().unwrap_or_default());
        result.attachments.iter().for_each(|it| outcome.text.extend(["\n", &placeholder(it)]));
        outcome
    });
    let size = match &outcome {
        Some(tool::Outcome { failure: Some(failure), .. }) => failure.clone(),
        Some(outcome) => format::counted(outcome.text.lines().count() as u64, "line"),
        None => "no result".to_owned(),
    };
    let name = call.map(|call| call.name.as_str()).or(owner.tool_name.as_deref()).unwrap_or("tool").into();
    let gist = call.map(|call| tool::gist(&call.arguments)).unwrap_or_default();
    let failed = outcome.as_ref().is_some_and(|outcome| outcome.failure.is_some());
    let head = Head::Tool { name, gist, failed, size };
    let arguments = call.map(|call| tool::arguments(&call.arguments)).unwrap_or_default();
    Item::new(owner, head, &format!("{arguments}\n\n{}", outcome.map(|it| it.text).unwrap_or_default()))
}

fn placeholder(attachment: &Attachment) -> String {
    let details = attachment.detail.clone().into_iter().chain(attachment.bytes.map(format::bytes));
    details.fold(format!("▣ {}", attachment.kind), |line, detail| format!("{line} · {detail}"))
}
