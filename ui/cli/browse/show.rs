//! `show`: one conversation, drawn as the TUI draws it.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use clap::Args;
use petasos::model::Conversation;
use petasos::query::{Entry, Extent, Naming};
use petasos::service::{Source, questions};
use petasos::{Error, Result};
use ratatui::style::Style;
use ratatui::text::Span;

use crate::cli::{Context, Exit, output, report};
use crate::platform::handover;
use crate::render::Page;
use crate::settings::Settings;
use crate::theme::Theme;
use crate::{render, wording};

/// Messages read at a time. Nothing is held while the output waits for its reader.
const BATCH: usize = 256;
const WIDTH_FOR_PIPES: usize = 100;
const WIDEST: usize = 120;

#[derive(Args)]
pub struct ShowArgs {
    /// An id, a title, or the start of an id
    session: String,
    /// Only the live rows of the segment that is named, as Hermes would replay them
    #[arg(long)]
    raw: bool,
    /// Unfold tool calls, reasoning and summaries
    #[arg(long)]
    expand: bool,
    /// Write straight to the terminal
    #[arg(long)]
    no_pager: bool,
}

impl ShowArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (source, named) = context.locate(&self.session, Naming::Plain)?;
        let segments = named.conversation.segments.clone();
        let why_incomplete =
            || context.ask_in(&source, questions::WhyIncomplete { segments: segments.clone() });
        let incomplete_before = why_incomplete()?;
        let entries = if self.raw {
            context.ask_in(&source, questions::LiveEntries { segment: named.segment_id })?
        } else {
            context
                .ask_in(&source, questions::Outline { segments: segments.clone(), extent: Extent::Whole })?
                .entries()
                .to_vec()
        };
        // A delete may also begin while the conversation is read.
        let exit = || Ok(report::exit_with(incomplete_before.or(why_incomplete()?)));
        if context.options.json {
            let mut messages = Vec::new();
            for batch in entries.chunks(BATCH) {
                messages.extend(context.ask_in(&source, questions::Messages { entries: batch.to_vec() })?);
            }
            messages.retain(|message| self.raw || !message.hidden);
            output::json(&serde_json::json!({ "session": named.conversation, "messages": messages }))?;
            return exit();
        }
        let theme = theme(context);
        let write =
            |out: &mut dyn Write| self.write(context, &source, &named.conversation, &entries, theme, out);
        let mut outcome = None;
        if let Some(mut pager) = pager(context).filter(|_| !self.no_pager) {
            // A pager that will not start only means that there is no paging.
            let _ = handover::run_while(&mut pager, |child| {
                outcome = child.stdin.take().map(|mut input| write(&mut input))
            });
        }
        outcome.unwrap_or_else(|| write(&mut io::stdout()))?;
        exit()
    }

    fn write(
        &self,
        context: &Context,
        source: &Source,
        row: &Conversation,
        entries: &[Entry],
        theme: Theme,
        out: &mut dyn Write,
    ) -> Result<()> {
        let styled = context.colour();
        let width = output::terminal_width().map_or(WIDTH_FOR_PIPES, |width| width.min(WIDEST));
        let page = Page { width, theme, clock: context.clock.clone() };
        let mut send = |lines: &[ratatui::text::Line]| {
            let text: String = lines.iter().map(|line| render::to_ansi(line, styled)).collect();
            out.write_all(text.as_bytes()).map_err(|error| output::failure(&error))
        };
        let title =
            Span::styled(format!("{}\n", row.title.as_deref().unwrap_or("Untitled")), Style::new().bold());
        let facts = Span::styled(format!("{} · {}\n", row.id, wording::facts(row)), page.theme.faint());
        send(&render::wrap(&[title, facts], width))?;
        for start in (0..entries.len()).step_by(BATCH) {
            let cards = context.call(|call| render::read_cards(source, entries, start..start + BATCH, call));
            let partial = |error: Error| error.context("the transcript above is partial");
            for item in cards.map_err(partial)?.iter().flat_map(|card| &card.items) {
                for part in 0..item.parts(self.expand) {
                    send(&page.lay_out(item, part, self.expand, &mut |snippet| Some(snippet.paint())))?;
                }
            }
        }
        Ok(())
    }
}

fn theme(context: &Context) -> Theme {
    if !context.colour() {
        return Theme::MONO;
    }
    let (settings, mistake) = Settings::load_or_default(&context.environment);
    mistake.iter().for_each(report::warn);
    settings.theme
}

fn pager(context: &Context) -> Option<Command> {
    output::terminal_width().filter(|_| !context.is_dumb())?;
    let line = context.environment.get("PAGER").map_or("less".into(), |line| line.to_string_lossy());
    let words = shell_words::split(&line).ok()?;
    let mut command = Command::new(words.first()?);
    command.args(&words[1..]).stdin(Stdio::piped());
    if context.environment.get("LESS").is_none() {
        // Quit if it fits on one screen, keep colours, and leave the text on the screen.
        command.env("LESS", "FRX");
    } else if words[0].ends_with("less") {
        command.arg("-R");
    }
    Some(command)
}
