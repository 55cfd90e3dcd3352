//! `show --follow`.

use std::collections::HashSet;
use std::time::Duration;

use petasos::Result;
use petasos::model::Conversation;
use petasos::query::{Entry, Extent, Naming};
use petasos::service::{Source, questions};

use super::pager::Printer;
use super::show::ShowArgs;
use crate::cli::{Context, output, report};
use crate::wording;

const INTERVAL: Duration = Duration::from_millis(250);
/// Where file times are coarse a change can go unseen, so it reads again after this many quiet looks.
const LOOKS_BETWEEN_READS: usize = 20;

/// Prints what comes after `shown`, until nothing more can come.
pub fn run(
    context: &Context,
    args: &ShowArgs,
    source: &Source,
    row: &Conversation,
    shown: &[Entry],
    out: &mut Printer,
) -> Result<()> {
    let (mut shown, mut told): (HashSet<_>, _) = (shown.iter().copied().collect(), None);
    loop {
        let revision = context.ask_in(source, questions::Revision {})?;
        let row = context
            .ask_in(source, questions::Find { name: row.root_id.clone(), naming: Naming::Plain })?
            .conversation;
        let outline = context
            .ask_in(source, questions::Outline { segments: row.segments.clone(), extent: Extent::Whole })?;
        let new: Vec<_> = outline.entries().iter().copied().filter(|entry| shown.insert(*entry)).collect();
        let messages = args.read(context, source, &new)?;
        match context.options.json {
            true => messages.iter().try_for_each(output::json_line)?,
            false => out.messages(&messages, args.expand)?,
        }
        // A chat of the gateway runs only during each turn, and gets more for as long as the gateway does.
        let is_gateways = row.ended_at.is_none() && !row.is_from_terminal() && row.cron_job.is_none();
        let state = match &row.live {
            Some(live) => wording::doing(live),
            None if is_gateways && context.ask_in(source, questions::Presence {})?.holder.is_some() => {
                "waiting for its next turn".into()
            }
            None => {
                report::note(row.error.map_or("It is not running.".into(), |error| {
                    format!("It is not running, and has failed: {error}")
                }));
                return Ok(());
            }
        };
        if told.replace(state.clone()).as_ref() != Some(&state) {
            report::note(format!("… {state}"));
        }
        for _ in 0..LOOKS_BETWEEN_READS {
            std::thread::sleep(INTERVAL);
            context.cancel.check()?;
            if context.ask_in(source, questions::Revision {})? != revision {
                break;
            }
        }
    }
}
