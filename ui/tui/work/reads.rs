//! Answering questions.

use std::sync::Arc;

use petasos::hermes::{Program, Resume};
use petasos::model::Archived;
use petasos::query::{self, ListRequest, Naming};
use petasos::store::Reader;
use petasos::{Cancel, Result};

use crate::format;
use crate::tui::Setup;
use crate::tui::job::Read;
use crate::tui::msg::Msg;
use crate::tui::reading::{self, Window};

const COMPLETIONS: usize = 8;

pub fn answer(read: Read, setup: &Setup, cancel: &Cancel) -> Msg {
    let one = |reader: Reader| reader.with_cancel(cancel.clone());
    let all = |readers: Vec<Reader>| readers.into_iter().map(one).collect::<Vec<_>>();
    match read {
        Read::List { readers, request, limit } => {
            Msg::Listed(query::list_across(&all(readers), &request, Some(limit)))
        }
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
            warnings: readers.iter().flat_map(Reader::warnings).collect(),
        },
        Read::Stats(readers) => {
            let parts = query::across(&all(readers), |reader| reader.visit(query::stats));
            Msg::Stats(parts.map(|parts| parts.map(|parts| parts.into_iter().sum())))
        }
        Read::Status(reader) => {
            let status = query::status(&one(reader));
            Msg::Status(format::status(&status, &hermes(setup)), status.error)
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

pub(super) fn hermes(setup: &Setup) -> Result<Program> {
    Program::find(setup.hermes.as_deref(), &setup.environment)
}

fn plan_resume(readers: &[Reader], name: &str, setup: &Setup) -> Result<(Reader, Box<Resume>)> {
    let (reader, named) = query::resolve_across(readers, name, Naming::Resume)?;
    let resume = Resume::plan(&reader, hermes(setup)?, &named.conversation.id, true, setup.clock.now())?;
    Ok((reader, resume.into()))
}
