//! Answering questions.

use std::collections::BTreeMap;
use std::iter::repeat;
use std::sync::Arc;

use petasos::doctor::Depth;
use petasos::hermes::Resume;
use petasos::model::Archived;
use petasos::query::expiry::Outlook;
use petasos::query::insights::Booking;
use petasos::query::{ListRequest, Naming};
use petasos::service::{Call, Capability, Source, Sources, questions};
use petasos::{Cancel, ErrorKind, Result, export};

use super::paced;
use crate::commands::Command;
use crate::render::{self, Difference};
use crate::tui::reading::Window;
use crate::tui::remote_answers::SoFar;
use crate::tui::reports::Report;
use crate::tui::{Msg, Outlet, Read, Setup, Subject, Target, reading, reports};
use crate::wording;

const COMPLETIONS: usize = 8;
const MOST_DIFFERING: usize = 200;
const MOST_TOOL_USES: usize = 500;

/// `tell` gets the messages about the progress of a report.
pub fn answer(read: Read, setup: &Setup, cancel: &Cancel, tell: &dyn Fn(Msg)) -> Msg {
    let call = &mut Call::new(cancel.clone(), drop);
    match read {
        Read::Rows(sources, contents, limit) => {
            Msg::Rows(contents.read(&sources, Some(limit), Some(&setup.remote_answers), call))
        }
        Read::Tally(sources, request) => {
            Msg::Tallied(sources.ask_quietly(questions::Count { request: *request }, call))
        }
        Read::Presence(sources) => {
            let stores = sources.ask_quietly(questions::Presence {}, call);
            let warnings = sources.ask_quietly(questions::Warnings {}, call).into_iter().flat_map(|it| it.1);
            Msg::Present { warnings: warnings.collect(), stores }
        }
        Read::Report(view, subject) => {
            let call = &mut paced(cancel.clone(), |progress| tell(Msg::ReportProgressed(progress)), drop);
            Msg::Report(view, report(subject, setup, call))
        }
        Read::QuickCheck(sources) => {
            let counts = sources.each(Capability::Maintain, |source| {
                // A check that could not be made is a problem too, which the doctor's view explains.
                let examined = source.ask(questions::Examine { depth: Depth::Quick }, call);
                let unchecked = usize::from(source.capabilities.contains(&Capability::Maintain));
                Ok((source.clone(), examined.map_or(unchecked, |it| it.problems().count())))
            });
            Msg::Checked(
                counts.into_iter().flat_map(|it| it.answer).filter(|(_, count)| *count > 0).collect(),
            )
        }
        Read::Expiry(sources) => {
            let mut outlooks = sources.ask_quietly(questions::Expiry {}, call).into_iter();
            Msg::Expiring(outlooks.find_map(|(source, outlook)| {
                let outlook = outlook.filter(|it| is_news(it, setup.clock.now()))?;
                let text = wording::retention(&outlook, &source, &setup.clock, "/keep");
                Some(if sources.len() > 1 || source.host.is_some() {
                    format!("In {}, {text}.", source.in_words())
                } else {
                    text + "."
                })
            }))
        }
        Read::Vocabulary(sources) => {
            Msg::Vocabulary(sources.ask(questions::Vocabulary {}, call).unwrap_or_default().answer)
        }
        Read::Status(source) => match source.ask(questions::Status {}, call) {
            Ok(status) => {
                let hermes = source.ask(questions::FindHermes {}, call);
                let facts = wording::status(&status, &hermes, &source, &setup.environment, &setup.clock);
                Msg::Status(facts, status.error)
            }
            Err(error) => Msg::Status(Vec::new(), Some(error)),
        },
        Read::Profiles => Msg::Profiles(setup.catalog.all()),
        Read::Outline(source, question, at) => Msg::Outlined(
            Window::read_with_outline(&source, question, at, call)
                .map(|(outline, window)| (Arc::new(outline), window)),
        ),
        Read::Cards(source, outline, range) => {
            Msg::Cards(outline.clone(), Window::read(&source, &outline, range, call))
        }
        Read::Find(source, outline, needle) => {
            Msg::Found(outline.clone(), reading::find(&source, &outline, &needle, call))
        }
        Read::Paint(snippets) => {
            Msg::Painted(snippets.into_iter().map(|it| (it.clone(), it.paint())).collect())
        }
        Read::Complete(sources, typed) => {
            let mut request = ListRequest::default();
            (request.words, request.filter.archived) = (typed, Archived::Include);
            let found =
                sources.ask(questions::List { request, limit: Some(COMPLETIONS) }, call).unwrap_or_default();
            Msg::Completions(found.answer.rows.into_iter().map(|row| row.conversation).collect())
        }
        Read::Contents(it, outline) => Msg::Contents(
            outline,
            it.source.ask(questions::Contents { id: it.row.id }, call).unwrap_or_default(),
        ),
        Read::Job(sources, id) => {
            let found = sources.ask(questions::Jobs { only: Some(id), runs: reports::activity::STRIP }, call);
            Msg::Job(found.ok().and_then(|it| it.answer.into_iter().next()).map(Box::new))
        }
        Read::Details(it) => Msg::Details(details(&it, setup, call)),
        Read::Views(sources) => Msg::Views(views(&sources, call)),
        Read::Marks(sources, contents) => Msg::Marks(contents.read_all(&sources, call)),
        Read::Markdown(Target { source, mut row }, outlet) => {
            let text = source.messages(&row, call).map(|mut messages| {
                if outlet == Outlet::Clipboard {
                    export::redact_row(&mut row);
                    messages.iter_mut().for_each(export::redact_message);
                }
                render::as_markdown(&row, &messages)
            });
            Msg::Markdown(text, outlet)
        }
        Read::Diff(own, sources, name, page) => {
            Msg::Diff(sources.find(&name, Naming::Plain, call).and_then(|(source, other)| {
                Ok(Difference::read([(&source, &other.conversation), (&own.source, &own.row)], call)?
                    .lines(&page, MOST_DIFFERING))
            }))
        }
        Read::PlanResume(sources, name) => Msg::ResumePlanned(plan_resume(&sources, &name, call)),
    }
}

/// A host that is away is named by the list already.
fn views(sources: &Sources, call: &mut Call) -> Result<BTreeMap<String, String>> {
    match sources.ask(questions::Views {}, call) {
        Err(error) if error.kind() == ErrorKind::Unreachable => Ok(BTreeMap::new()),
        found => found.map(|it| it.answer),
    }
}

fn details(Target { source, row }: &Target, setup: &Setup, call: &mut Call) -> Vec<(String, String)> {
    let resumes = resume_of(source, row.id.clone(), call).map(|resume| {
        let folder =
            resume.launch.folder.restored().map_or("the current directory".into(), |it| it.to_string_lossy());
        format!("Resumes {} in {}, in {folder}.", resume.conversation.id, source.in_words())
    });
    let resumes = resumes.unwrap_or_else(|error| wording::sentences(&error.context("it cannot be resumed")));
    let mut facts = wording::details(row, &setup.clock);
    facts.insert(1, (setup.settings.keys.in_prose(Command::Enter), resumes));
    facts
}

/// Someone who chose pruning, or keeps copies of most, is reminded only shortly before something is lost.
fn is_news(outlook: &Outlook, now: f64) -> bool {
    const TWO_WEEKS: f64 = 14.0 * 86_400.0;
    let is_aware = outlook.is_chosen || outlook.kept > outlook.conversations / 2;
    outlook.first_loss_at.is_some_and(|at| at < now + TWO_WEEKS || !is_aware)
}

impl<T> SoFar<T> {
    fn report(self, build: impl FnOnce(T) -> Report) -> Report {
        Report { failures: self.failures, awaited: self.awaited, ..build(self.answer) }
    }
}

fn report(subject: Subject, setup: &Setup, call: &mut Call) -> Result<Report> {
    let (clock, remote) = (&setup.clock, &setup.remote_answers);
    Ok(match subject {
        Subject::Stats { sources, days, mut filter } => {
            filter.archived = Archived::Include;
            let question = questions::Insights { booking: Booking::Activity, days, filter: *filter };
            let insights = remote.gather(&sources, question, call)?;
            let stats = remote.gather(&sources, questions::Stats {}, call)?.answer;
            insights.report(|it| reports::stats::report(&it, &stats, days, clock))
        }
        Subject::Activity { sources, days, mut filter } => {
            filter.archived = Archived::Include;
            let since = clock.now() - f64::from(days) * 86_400.0;
            let found = remote.gather(&sources, questions::Activity { since, filter: *filter }, call)?;
            found.report(|it| reports::activity::report(it, days, clock))
        }
        Subject::Jobs(sources) => {
            let question = questions::Jobs { only: None, runs: reports::activity::STRIP };
            remote.gather(&sources, question, call)?.report(|it| reports::activity::jobs(&it, clock))
        }
        Subject::ToolUses(sources, sought, mut filter) => {
            filter.archived = Archived::Include;
            let limit = Some(MOST_TOOL_USES);
            let question =
                questions::ToolUses { sought: sought.clone(), within: None, filter: *filter, limit };
            let found = remote.gather(&sources, question, call)?;
            let is_cut = found.answer.len() == MOST_TOOL_USES;
            found.report(|it| reports::activity::tool_uses(it, &sought, is_cut, clock))
        }
        Subject::Doctor(source) => reports::doctor::report(
            &source.ask(questions::Examine { depth: Depth::Standard }, call)?,
            &source,
        ),
        Subject::Space(source) => {
            let space = source.ask(questions::Space { limit: reports::space::LARGEST }, call)?;
            reports::space::report(&space, &source)
        }
        Subject::Secrets(sources) => reports::secrets::report(sources.ask_each(questions::Secrets {}, call)?),
        Subject::Trash(sources) => {
            let all = sources.ask_each(questions::Trash { names: Vec::new() }, call)?;
            let entries = all.answer.into_iter().flat_map(|(source, entries)| repeat(source).zip(entries));
            Report { failures: all.failures, ..reports::trash::report(entries.collect(), clock) }
        }
    })
}

fn resume_of(source: &Source, id: String, call: &mut Call) -> Result<Resume> {
    let (overrides, arguments) = Default::default();
    source.ask(questions::PlanResume { id, restore_cwd: true, overrides, arguments }, call)
}

fn plan_resume(sources: &Sources, name: &str, call: &mut Call) -> Result<(Source, Box<Resume>, bool)> {
    let (source, named) = sources.find(name, Naming::Resume, call)?;
    let resume = resume_of(&source, named.conversation.id, call)?;
    let is_held = source.ask(questions::Presence {}, call)?.holder.is_some();
    Ok((source, resume.into(), is_held))
}
