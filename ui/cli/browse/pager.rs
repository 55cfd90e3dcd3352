//! Transcripts on standard output: their width and colours, and the pager.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use petasos::Result;
use petasos::model::Message;
use ratatui::text::Line;

use crate::cli::{Context, output, report};
use crate::platform::handover;
use crate::render::{self, Item, Page};
use crate::settings::Settings;
use crate::text;
use crate::theme::Theme;

const WIDTH_FOR_PIPES: usize = 100;

/// Where a transcript goes.
pub struct Printer<'a> {
    pub page: Page,
    out: &'a mut dyn Write,
    is_styled: bool,
}

/// Runs `write` into the pager, or straight to standard output.
pub fn print(
    context: &Context,
    widest: usize,
    may_page: bool,
    mut write: impl FnMut(&mut Printer) -> Result<()>,
) -> Result<()> {
    let mut page = Page::new(
        output::terminal_width().map_or(WIDTH_FOR_PIPES, |width| width.min(widest)),
        theme(context),
        &context.clock,
    );
    page.raw = output::terminal_width().is_none();
    let (mut outcome, mut write) = (None, |out: &mut dyn Write| {
        write(&mut Printer { page: page.clone(), out, is_styled: context.colour() })
    });
    if let Some(mut pager) = pager(context).filter(|_| may_page) {
        // A pager that will not start only means that there is no paging.
        let _ = handover::run_while(&mut pager, |child| {
            outcome = child.stdin.take().map(|mut input| write(&mut input))
        });
    }
    outcome.unwrap_or_else(|| write(&mut io::stdout()))
}

impl Printer<'_> {
    /// Stored text, with its lines and tabs as they are.
    pub fn text(&mut self, text: &str) -> Result<()> {
        writeln!(self.out, "{}", text::harmless_with_tabs(text)).map_err(|error| output::failure(&error))
    }

    pub fn lines(&mut self, lines: &[Line]) -> Result<()> {
        let text: String = lines.iter().map(|line| render::to_ansi(line, self.is_styled)).collect();
        self.out.write_all(text.as_bytes()).map_err(|error| output::failure(&error))
    }

    pub fn messages(&mut self, messages: &[Message], is_open: bool) -> Result<()> {
        let cards = render::cards_of(messages, true);
        cards.iter().flat_map(|card| &card.items).try_for_each(|item| self.item(item, is_open))
    }

    /// A pipe gets the text as it is stored, since a program may read it.
    pub fn item(&mut self, item: &Item, is_open: bool) -> Result<()> {
        for part in 0..item.parts(is_open) {
            match (part, self.page.raw) {
                (1, true) if item.is_fold() => {
                    self.text(&format!("│ {}", item.text.replace('\n', "\n│ ")))?
                }
                (1, true) => self.text(&item.text)?,
                (2.., true) => break,
                _ => {
                    self.lines(&self.page.lay_out(item, part, is_open, &mut |snippet| Some(snippet.paint())))?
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
