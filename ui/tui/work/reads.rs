//! Answering questions.

use std::sync::Arc;

use petasos::action::cleanup;
use petasos::doctor::Depth;
use petasos::hermes::{Program, Resume};
use petasos::model::{Archived, Pruning};
use petasos::query::expiry::{self, Outlook};
use petasos::query::insights::{self, Insights};
use petasos::query::search::Vocabulary;
use petasos::query::{self, ListRequest, Naming};
use petasos::store::Reader;
use petasos::{Cancel, Progress, Result};

use super::progress::paced;
use super::repair::doctor;
use crate::format;
use crate::tui::Setup;
use crate::tui::boards::{self, Board};
use crate::tui::job::{Read, Subject};
use crate::tui::msg::Msg;
use crate::tui::reading::{self, Window};

const COMPLETIONS: usize = 8;

/// `report` gets the messages about the progress of a board.
pub fn answer(read: Read, setup: &Setup, cancel: &Cancel, report: &dyn Fn(Msg)) -> Msg {
    let one = |reader: Reader| reader.with_cancel(cancel.clone());
    let all = |readers: Vec<Reader>| readers.into_iter().map(one).collect::<Vec<_>>();
    match read {
        Read::Rows { readers, source, limit } => Msg::Rows(source.read(&all(readers), limit)),
        Read::Tally { readers, request } => {
            // A failure here is the list's failure too, and is shown there.
            let tally = |reader: &Reader| {
                Some((
                    reader.home().profile().to_owned(),
                    reader.visit(|it| query::tally(it, &request)).ok()?,
                ))
            };
            Msg::Tallied(all(readers).iter().filter_map(tally).collect())
        }
        Read::Glance(readers) => Msg::Glanced {
            holder: readers.iter().find_map(Reader::holder),
            warnings: readers
                .iter()
                .flat_map(Reader::warnings)
                .chain(readers.iter().find_map(Reader::network_warning))
                .collect(),
            stores: readers
                .iter()
                .map(|it| it.home().store_path())
                .map(|it| (it.clone(), it.exists()))
                .collect(),
        },
        Read::Board(view, subject) => {
            let mut progress = paced(|progress| report(Msg::BoardProgressed(progress)));
            Msg::Board(view, board(subject, setup, cancel, &mut progress))
        }
        Read::Checkup(readers) => {
            let problems = |reader: Reader| {
                let profile = reader.home().profile().to_owned();
                // A check that could not be made is a problem too, which the doctor's view explains.
                let count = doctor(reader, setup)
                    .examine(Depth::Quick, &mut |_| ())
                    .map_or(1, |it| it.problems().count());
                (count > 0).then_some((profile, count))
            };
            Msg::Checked(all(readers).into_iter().filter_map(problems).collect())
        }
        Read::Expiry(readers) => {
            let line = |reader: &Reader| {
                reader.visit(expiry::pruning).ok().filter(|it| *it == Pruning::On)?;
                let outlook =
                    reader.visit(expiry::outlook).ok().filter(|it| is_news(it, setup.clock.now()))?;
                let text = format::retention(&outlook, reader.home(), &setup.clock);
                Some(if readers.len() > 1 {
                    format!("In profile {}, {text}.", reader.home().profile())
                } else {
                    text + "."
                })
            };
            Msg::Expiring(all(readers.clone()).iter().find_map(line))
        }
        Read::Vocabulary(readers) => {
            let add = |known: Vocabulary, reader: &Reader| {
                reader.visit(|visit| known.with_store(visit)).unwrap_or(known)
            };
            Msg::Vocabulary(all(readers).iter().fold(Vocabulary::default(), add))
        }
        Read::Status(reader) => {
            let status = query::status(&one(reader.clone()));
            Msg::Status(
                format::status(&status, &hermes(setup), reader.home(), &setup.environment, &setup.clock),
                status.error,
            )
        }
        Read::Profiles(reader) => {
            let with_reader = |home| Reader::new(home, reader.patience().clone());
            Msg::Profiles(reader.home().profiles().map(|homes| homes.into_iter().map(with_reader).collect()))
        }
        Read::Outline { reader, segments, extent, earlier, around } => {
            let reader = one(reader);
            Msg::Outlined(query::outline(&reader, &segments, extent, earlier.as_deref()).and_then(
                |outline| {
                    let window = Window::read(&reader, &outline, around.range_in(&outline))?;
                    Ok((Arc::new(outline), window))
                },
            ))
        }
        Read::Cards { reader, outline, range } => {
            Msg::Cards(outline.clone(), Window::read(&one(reader), &outline, range))
        }
        Read::Find { reader, outline, needle } => {
            Msg::Found(outline.clone(), reading::find(&one(reader), &outline, &needle))
        }
        Read::Paint(snippets) => {
            Msg::Painted(snippets.into_iter().map(|it| (it.clone(), it.paint())).collect())
        }
        Read::Complete { readers, typed } => {
            let mut request = ListRequest::default();
            (request.words, request.filter.archived) = (typed, Archived::Include);
            let found = query::list_across(&all(readers), &request, Some(COMPLETIONS));
            Msg::Completions(
                found.into_iter().flat_map(|it| it.answer.rows).map(|row| row.conversation).collect(),
            )
        }
        Read::PlanResume { readers, name } => Msg::ResumePlanned(plan_resume(&readers, &name, setup)),
    }
}

/// Someone who chose pruning is reminded only shortly before it happens.
fn is_news(outlook: &Outlook, now: f64) -> bool {
    const TWO_WEEKS: f64 = 14.0 * 86_400.0;
    let is_near = outlook.due > 0 || outlook.next_at.is_some_and(|at| at < now + TWO_WEEKS);
    outlook.conversations > 0 && (is_near || !outlook.is_chosen)
}

fn board(
    subject: Subject,
    setup: &Setup,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
) -> Result<Board> {
    let stoppable = |reader: &Reader| reader.with_cancel(cancel.clone());
    Ok(match subject {
        Subject::Stats { readers, days, mut filter } => {
            filter.archived = Archived::Include;
            let parts = query::across(&readers, |reader| {
                let reader = stoppable(reader);
                Ok((
                    insights::insights(&reader, days, &filter, &setup.clock, progress)?,
                    reader.visit(query::stats)?,
                ))
            })?;
            let (insights, stats): (Vec<_>, Vec<_>) = parts.answer.into_iter().unzip();
            boards::stats::board(&Insights::merge(insights), &stats.into_iter().sum(), days, &setup.clock)
        }
        Subject::Doctor(reader) => {
            let report = doctor(stoppable(&reader), setup).examine(Depth::Standard, progress)?;
            boards::doctor::board(&report, reader.home().profile())
        }
        Subject::Space(reader) => boards::space::board(
            &query::space::space(&stoppable(&reader), boards::space::LARGEST, progress)?,
            &reader,
        ),
        Subject::Trash(readers) => {
            let mut entries = Vec::new();
            for reader in readers {
                entries
                    .extend(cleanup::trash(reader.home())?.into_iter().map(|entry| (reader.clone(), entry)));
            }
            boards::trash::board(entries, &setup.clock)
        }
    })
}

pub(super) fn hermes(setup: &Setup) -> Result<Program> {
    Program::find(setup.hermes.as_deref(), &setup.environment)
}

fn plan_resume(readers: &[Reader], name: &str, setup: &Setup) -> Result<(Reader, Box<Resume>, bool)> {
    let (reader, named) = query::resolve_across(readers, name, Naming::Resume)?;
    let resume = Resume::plan(&reader, hermes(setup)?, &named.conversation.id, true, setup.clock.now())?;
    let is_held = reader.holder().is_some();
    Ok((reader, resume.into(), is_held))
}
