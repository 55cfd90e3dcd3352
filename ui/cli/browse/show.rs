//! `show`: one conversation, drawn as the TUI draws it.

use clap::Args;
use petasos::export::redact_message;
use petasos::model::{Conversation, Message, MessageKind};
use petasos::query::{Entry, Extent, Named};
use petasos::service::{Source, questions};
use petasos::{Error, Result};
use ratatui::style::Style;
use ratatui::text::Span;
use serde_json::json;

use super::follow;
use super::pager::{self, Printer};
use crate::cli::{Context, Exit, output, report};
use crate::render::{self, Transcript};
use crate::wording;

/// Messages read at a time. Nothing is held while the output waits for its reader.
const BATCH: usize = 256;
const WIDEST: usize = 120;

#[derive(Args)]
pub struct ShowArgs {
    /// An id, a title, or the start of an id [default: the latest conversation]
    session: Option<String>,
    /// Only the last N messages
    #[arg(long, value_name = "N")]
    last: Option<usize>,
    /// Start at this message, such as one that a search found
    #[arg(long, value_name = "MESSAGE_ID")]
    at: Option<i64>,
    /// Leave out tool calls and their results
    #[arg(long)]
    no_tools: bool,
    /// Only the code blocks of the replies, with no fences
    #[arg(long, conflicts_with = "follow")]
    code: bool,
    /// Print plain Markdown, to hand to another agent
    #[arg(long, conflicts_with_all = ["code", "follow"])]
    markdown: bool,
    /// Mask keys and passwords
    #[arg(long)]
    redact: bool,
    /// Keep printing new messages while the conversation runs. With --json, one message per line
    #[arg(short, long, conflicts_with = "raw")]
    follow: bool,
    /// Only the messages that Hermes would send to the model for this session
    #[arg(long)]
    raw: bool,
    /// Unfold tool calls, reasoning, summaries and what Hermes added
    #[arg(long)]
    pub(super) expand: bool,
    /// Do not use a pager
    #[arg(long)]
    no_pager: bool,
}

impl ShowArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (source, named) =
            self.session.as_deref().map_or_else(|| latest(context), |name| context.locate_to_read(name))?;
        let (mut row, source) = (named.conversation, &source);
        let why_incomplete = |row: &Conversation| {
            context.ask_in(source, questions::WhyIncomplete { segments: row.segments.clone() })
        };
        let incomplete_before = why_incomplete(&row)?;
        let (all, fork) = if self.raw {
            (context.ask_in(source, questions::LiveEntries { segment: named.segment_id })?, None)
        } else {
            let outline = context.ask_in(
                source,
                questions::Outline { segments: row.segments.clone(), extent: Extent::Whole },
            )?;
            (outline.entries().to_vec(), outline.fork)
        };
        let entries = &all[self.start(context, source, &all)?..];
        if self.redact {
            petasos::export::redact_row(&mut row);
        }
        let transcript = Transcript { source, entries, fork: fork.as_ref() };
        match context.options.json {
            true if self.follow => {
                self.read(context, source, entries)?.iter().try_for_each(output::json_line)?
            }
            true => self.print_json(&row, self.read(context, source, entries)?)?,
            false => pager::print(context, WIDEST, !self.no_pager && !self.follow, |out| {
                self.print(context, &row, &transcript, out)
            })?,
        }
        if self.follow {
            pager::print(context, WIDEST, false, |out| follow::run(context, &self, source, &row, &all, out))?;
        }
        // A delete may also begin while the conversation is read.
        Ok(report::exit_with(incomplete_before.or(why_incomplete(&row)?)))
    }

    /// The place of the first entry to show.
    fn start(&self, context: &Context, source: &Source, entries: &[Entry]) -> Result<usize> {
        let unknown = |id| {
            Error::not_found(format!("the conversation has no message {id}"))
                .with_hint("`--json` gives the ids of its messages")
        };
        let first = self
            .at
            .map_or(Ok(0), |id| entries.iter().position(|it| it.id() == id).ok_or_else(|| unknown(id)))?;
        let (Some(mut wanted), mut start) = (self.last, entries.len()) else { return Ok(first) };
        while wanted > 0 && start > first {
            let batch = &entries[start.saturating_sub(BATCH).max(first)..start];
            for mut message in
                context.ask_in(source, questions::Messages { entries: batch.to_vec() })?.into_iter().rev()
            {
                self.prepare(&mut message);
                start -= usize::from(wanted > 0);
                wanted -= usize::from(wanted > 0 && !message.hidden);
            }
        }
        Ok(start)
    }

    /// Masks a message, or hides what is left out.
    fn prepare(&self, message: &mut Message) {
        if self.no_tools {
            let only_calls =
                !std::mem::take(&mut message.tool_calls).is_empty() && message.parts().said.trim().is_empty();
            message.hidden |= only_calls || message.kind == MessageKind::Tool;
        }
        if self.redact {
            redact_message(message);
        }
    }

    pub(super) fn read(&self, context: &Context, source: &Source, entries: &[Entry]) -> Result<Vec<Message>> {
        let mut messages = Vec::new();
        for batch in entries.chunks(BATCH) {
            messages.extend(context.ask_in(source, questions::Messages { entries: batch.to_vec() })?);
        }
        // Rows that Hermes keeps from people are replayed all the same.
        messages.retain_mut(|message| {
            message.hidden &= !self.raw;
            self.prepare(message);
            !message.hidden
        });
        Ok(messages)
    }

    fn print_json(&self, row: &Conversation, messages: Vec<Message>) -> Result<()> {
        let mut json = json!({ "session": row, "messages": messages });
        if self.code {
            json["code"] = code_of(&messages)
                .map(|(id, it)| json!({"message_id": id, "language": it.language, "text": it.text}))
                .collect();
        } else if self.markdown {
            json["markdown"] = render::as_markdown(row, &messages).into();
        }
        output::json(&json)
    }

    fn print(
        &self,
        context: &Context,
        row: &Conversation,
        transcript: &Transcript,
        out: &mut Printer,
    ) -> Result<()> {
        if self.code || self.markdown {
            let messages = self.read(context, transcript.source, transcript.entries)?;
            let blocks = || code_of(&messages).map(|(_, it)| it.text).collect::<Vec<_>>().join("\n\n");
            return match if self.code { blocks() } else { render::as_markdown(row, &messages) } {
                text if text.is_empty() => {
                    report::note("There is no code block in those replies.");
                    Ok(())
                }
                text => out.text(text.trim_end_matches('\n')),
            };
        }
        let title =
            Span::styled(format!("{}\n", row.title.as_deref().unwrap_or("Untitled")), Style::new().bold());
        let remarks = [("Note", &row.note), ("The last turn failed", &row.error)];
        let note: String =
            remarks.iter().filter_map(|(name, text)| Some(format!("{name}: {}\n", text.as_ref()?))).collect();
        let facts =
            Span::styled(format!("{} · {}\n{note}", row.id, wording::facts(row)), out.page.theme.faint());
        out.lines(&render::wrap(&[title, facts], out.page.width))?;
        for start in (0..transcript.entries.len()).step_by(BATCH) {
            let cards = context.call_without_meter(|call| {
                transcript.cards(start..start + BATCH, |message| self.prepare(message), call)
            });
            let cards = cards.map_err(|error| error.context("the transcript above is partial"))?;
            cards.iter().flat_map(|card| &card.items).try_for_each(|item| out.item(item, self.expand))?;
        }
        Ok(())
    }
}

fn code_of(messages: &[Message]) -> impl Iterator<Item = (i64, render::Copyable)> {
    let replies = messages.iter().filter(|message| message.kind == MessageKind::Reply);
    replies
        .flat_map(|reply| render::code_blocks(&reply.parts().said).into_iter().map(|block| (reply.id, block)))
}

fn latest(context: &Context) -> Result<(Source, Named)> {
    let rows = context.ask_all(questions::List { request: Default::default(), limit: Some(1) })?.found.rows;
    let none = || {
        Error::not_found("there is no conversation to show")
            .with_hint("start one with `hermes`, or try --demo")
    };
    context.located(&rows.first().ok_or_else(none)?.conversation)
}
