//! Taking text out of a transcript, and the other ways to look at one.

use petasos::service::Sources;
use petasos::{Error, Result};

use super::{App, Focus, Mode};
use crate::commands::Command;
use crate::render::Page;
use crate::tui::{Effect, Outlet, Pace, Read};
use crate::{format, text};

impl App {
    pub(super) fn send_to(&mut self, outlet: Outlet, text: &str) {
        let text = text::for_clipboard(&petasos::model::without_colours(text));
        if outlet == Outlet::Editor {
            return match self.require_idle() {
                Ok(()) => self.apply(Effect::Edit(text)),
                Err(error) => self.fail(error),
            };
        }
        self.say(match text.lines().count() {
            ..=1 if text.len() <= 200 => format!("Copied: {text}"),
            _ => format!("Copied {}.", format::counted(text.chars().count() as u64, "character")),
        });
        self.apply(Effect::Copy(text));
    }

    /// What is picked, or else the message at the cursor.
    pub(super) fn take_current(&mut self, outlet: Outlet) {
        let Some(reading) = &self.reading else { return };
        if let Some(text) = reading.picked().or(reading.current().map(|it| &*it.text)).map(str::to_owned) {
            self.send_to(outlet, &text);
        }
    }

    /// `/contents [TEXT]`. The palette turns a choice into `#` and the id of its message.
    pub(super) fn go_to(&mut self, argument: &str) -> Result<()> {
        self.selected()?;
        self.focus = Focus::Transcript;
        match (argument.strip_prefix('#').and_then(|id| id.parse().ok()), &mut self.reading) {
            (Some(id), Some(reading)) => reading.go_to_message(id),
            _ if argument.is_empty() => {
                self.prompt.set(Mode::Command, "/contents ");
                self.update_palette();
            }
            _ => return Err(Error::not_found(format!("no prompt, file or command contains {argument:?}"))),
        }
        Ok(())
    }

    /// `/diff [ID|TITLE]`
    pub(super) fn diff(&mut self, name: &str) -> Result<()> {
        let (own, sources, name) = match (&self.list.marked[..], name) {
            ([one, other], "") => {
                (self.target(other)?, Sources(vec![self.target(one)?.source]), Some(one.id.clone()))
            }
            (_, "") => {
                (self.selected()?, Sources(vec![self.current_source()?]), self.selected()?.row.parent_id)
            }
            _ => (self.selected()?, self.sources.clone(), Some(super::resume::unwrapped(name).to_owned())),
        };
        let hint = format!(
            "mark two with {}, or type /diff with an id or a title",
            self.keys.in_prose(Command::Mark)
        );
        let name = name.ok_or_else(|| {
            Error::usage("this conversation is not a branch, so it has no parent to compare it with")
                .with_hint(hint)
        })?;
        let page = Page::new(self.layout.body.width.saturating_sub(4).into(), self.theme, &self.clock);
        self.ask(Read::Diff(own, sources, name, page), Pace::Now);
        Ok(())
    }
}
