//! How a Hermes home answers each question.

use std::collections::HashMap;

use super::{Local, chat, doctor, environment, removal};
use crate::action::cleanup::{self, both_trashes};
use crate::action::import::{Input, Parsed};
use crate::action::kept;
use crate::export::Destination;
use crate::model::{Conversation, Filter, Pruning};
use crate::query::{
    Listing, Naming, activity, contents, expiry, insights, jobs, search, space, tool_uses, tree,
};
use crate::service::actions::Import;
use crate::service::questions::{Any as Q, AnyAnswer as A, Outline, Present, PreviewTags, Search, Step};
use crate::service::{Call, Event};
use crate::store::{ReadTransaction, Reader};
use crate::{Environment, Error, Result, action, export, maintain, query, turn};

pub(super) fn answer(local: &Local, reader: &Reader, question: Q, call: &mut Call) -> Result<A> {
    let (home, clock) = (reader.home(), &reader.clock);
    // For questions about Hermes' store itself.
    let store = &reader.without_kept();
    let progress = &mut |step| (call.tell)(Event::Progress(step));
    Ok(match question {
        Q::List(it) => A::List(Listing::read(reader, &it.request, it.limit)?),
        Q::Count(it) => A::Count(reader.read(|db| query::tally(db, &it.request))?),
        Q::Find(it) => A::Find(reader.read(|db| query::resolve(db, &it.name, it.naming))?),
        Q::FindAll(it) => A::FindAll(reader.read(|db| {
            let sessions = query::Sessions::new(db);
            it.names
                .iter()
                .map(|name| sessions.conversation(&query::resolve::chain(&sessions, name)?))
                .collect()
        })?),
        Q::StartingWith(it) => {
            A::StartingWith(reader.read(|db| query::starting_with(db, &it.start, it.limit))?)
        }
        Q::Latest(it) => A::Latest(reader.read(|db| query::latest_in_terminal(db, &it.here))?),
        Q::Search(it) => A::Search(search(local, reader, it, &mut call.tell)?),
        Q::StoredSources(_) => A::StoredSources(reader.read(search::stored_sources)?),
        Q::Vocabulary(_) => A::Vocabulary(reader.read(|db| search::Vocabulary::default().with_store(db))?),
        Q::Tree(it) => A::Tree(reader.read(|db| tree::family(db, &it.name))?),
        Q::TreeRows(it) => reader.read(|db| tree_rows(db, &it.name))?,
        Q::Outline(it) => A::Outline(outline(local, reader, it)?),
        Q::OutlineWithMessages(it) => {
            let outline = outline(local, reader, it.outline)?;
            let messages = reader
                .read(|db| query::messages(db, &outline.entries()[it.at.surroundings(&outline, it.reach)]))?;
            A::OutlineWithMessages((outline, messages))
        }
        Q::LiveEntries(it) => A::LiveEntries(reader.read(|db| query::live_entries(db, &it.segment))?),
        Q::Messages(it) => A::Messages(reader.read(|db| query::messages(db, &it.entries))?),
        Q::WhyIncomplete(it) => A::WhyIncomplete(cleanup::why_incomplete(reader, &it.segments)?),
        Q::WithTitleLike(it) => {
            A::WithTitleLike(reader.read(|db| query::resolve::with_title_like(db, &it.name, it.limit))?)
        }
        Q::Contents(it) => A::Contents(contents::landmarks(reader, &it.id)?),
        Q::Activity(it) => A::Activity(reader.read(|db| activity::activity(db, it.since, &it.filter))?),
        Q::Jobs(it) => A::Jobs(reader.read(|db| jobs::jobs(db, it.only.as_deref(), it.runs))?),
        Q::ToolUses(it) => A::ToolUses(tool_uses::find(
            reader,
            &it.sought,
            it.within.as_deref(),
            &it.filter,
            it.limit,
            progress,
        )?),
        Q::Views(_) => A::Views(crate::store::views::read(home)?),
        Q::PreviewNote(it) => {
            A::PreviewNote(action::tags::preview_note(reader, &it.action.id, &it.action.text)?)
        }
        Q::Stats(_) => A::Stats(reader.read(query::stats)?),
        Q::Insights(it) => {
            A::Insights(insights::booked(reader, it.booking, it.days, &it.filter, clock, progress)?)
        }
        Q::Status(_) => A::Status(query::status(reader)),
        Q::Revision(_) => A::Revision(reader.stamp()),
        Q::Warnings(_) => A::Warnings(reader.warnings()),
        Q::Presence(_) => A::Presence(Present {
            store_exists: home.store_path().exists(),
            holder: reader.holder(),
            network_warning: reader.network_warning(),
        }),
        Q::Expiry(_) => A::Expiry(
            reader
                .read(|db| (expiry::pruning(db)? == Pruning::On).then(|| expiry::outlook(db)).transpose())?,
        ),
        Q::PlanExport(it) => A::PlanExport(export::choose(reader, &it.request)?),
        Q::Export(it) => {
            let to = match (&it.path, &mut call.output) {
                (Some(path), _) => Destination::Path(path),
                (None, Some(output)) => Destination::Stream(output),
                (None, None) => return Err(Error::usage("the export needs a place to go")),
            };
            let mut done = export::export(reader, clock, &it.request, to, progress)?;
            done.stopped = done.stopped.or(reader.kept_fault().filter(|_| reader.has_kept_store()));
            A::Export(done)
        }
        Q::Inventory(it) => A::Inventory(kept::inventory(store, &it.which, progress)?),
        Q::Pack(it) => {
            let output =
                call.output.as_mut().ok_or_else(|| Error::usage("the bundle needs a place to go"))?;
            A::Pack(action::bundle::pack(store, &it.families, it.from, output, progress)?)
        }
        Q::PlanPull(it) => A::PlanPull(kept::plan_pull(store, it.originals)?),
        Q::PreviewTitle(it) => {
            A::PreviewTitle(reader.read(|db| action::preview_title(db, &it.action.id, &it.action.title))?)
        }
        Q::PreviewBranch(it) => {
            let (it, title) = (&it.action, it.action.title.as_deref());
            A::PreviewBranch(reader.read(|db| action::preview_branch(db, &it.id, it.at, title))?)
        }
        Q::PreviewFlag(it) => A::PreviewFlag(reader.read(|db| it.action.flag.check(db))?),
        Q::PreviewTags(PreviewTags { action: it }) => {
            A::PreviewTags(action::tags::preview_tags(reader, &it.ids, &it.tags, it.is_on)?)
        }
        Q::PlanFlag(it) => plan_flag(reader, it.filter)?,
        Q::PreviewImport(it) => {
            A::PreviewImport(parse(it.action, environment(reader), call)?.preview(store)?)
        }
        Q::PreviewKeep(it) => A::PreviewKeep(kept::preview(store, &it.action.which, progress)?),
        Q::PlanRemoval(it) => A::PlanRemoval(removal::plan(store, it.choice, progress)?),
        Q::Trash(it) if it.names.is_empty() => A::Trash(both_trashes::list(home)?),
        Q::Trash(it) => A::Trash(both_trashes::entries(home, &it.names)?),
        Q::PreviewUndo(it) => {
            let entry = both_trashes::entry(home, it.action.name.as_deref())?;
            A::PreviewUndo(entry.problem.clone().map_or(Ok(entry), Err)?)
        }
        Q::FindHermes(_) => A::FindHermes(home.install().program().map(|it| (it.clone(), it.version()))?),
        Q::PlanResume(it) => A::PlanResume(chat::plan_resume(reader, it)?),
        Q::PlanLaunch(it) => A::PlanLaunch(chat::plan_launch(home, it.action)?),
        Q::PlanTurn(it) => A::PlanTurn(turn::plan(reader, environment(reader), &it.request)?),
        Q::Space(it) => A::Space(space::space(store, it.limit, progress)?),
        Q::Footprint(_) => A::Footprint(cleanup::footprint(store)?),
        Q::Examine(it) => A::Examine(doctor(reader).examine(it.depth, progress)?),
        Q::PlanRepair(_) => {
            let plan = doctor(reader).plan(progress)?;
            A::PlanRepair((plan.clone(), doctor(reader).without_repair(&plan)))
        }
        Q::Backups(_) => A::Backups(doctor(reader).all_backups()),
        Q::PlanThinning(it) => A::PlanThinning(doctor(reader).plan_thinning(it.retain)),
        Q::PreviewMaintain(it) => {
            A::PreviewMaintain(maintain::preview(store, &doctor(reader), &it.action.rules, progress))
        }
        Q::PreviewSchedule(it) => A::PreviewSchedule(maintain::plan_schedule(home, &it.action.program)?),
        Q::Secrets(_) => A::Secrets(crate::secrets::find(store, progress)?),
        Q::PlanBringBack(it) => A::PlanBringBack(cleanup::plan_bring_back(
            &reader.of_home(home.with_backup(&it.file)?),
            store,
            &it.names,
        )?),
        Q::BackupPath(it) => A::BackupPath(doctor(reader).backup_path(it.file.as_deref())?),
        Q::CheckBackup(it) => A::CheckBackup(doctor(reader).check_backup_of_either(&it.file, progress)?),
        Q::CheckOutputPath(it) => A::CheckOutputPath(crate::store::check_output_path(home, &it.path)?),
    })
}

fn outline(local: &Local, reader: &Reader, it: Outline) -> Result<query::Outline> {
    let mut latest = local.outline.lock();
    let earlier = (latest.0 == it.segments).then_some(&latest.1);
    let mut outline = query::outline(reader, &it.segments, it.extent, earlier)?;
    if let Some(root) = it.segments.first().filter(|_| !outline.is_partial()) {
        outline.fork = contents::fork(reader, root, outline.entries())?;
    }
    *latest = (it.segments, outline);
    Ok(latest.1.entries_alone())
}

fn search(
    local: &Local,
    reader: &Reader,
    it: Search,
    tell: &mut dyn FnMut(Event),
) -> Result<search::Results> {
    if it.step != Step::All {
        let mut latest = local.search.lock();
        latest.take_if(|(id, _)| *id != it.id);
        let (_, search) =
            latest.get_or_insert_with(|| (it.id, search::Search::new(it.query, it.sort, it.hits)));
        match it.step {
            Step::Wider => search.widen(),
            Step::CatchUp => search.catch_up(reader)?,
            _ => {}
        }
        return search.advance(reader, it.limit);
    }
    let mut search = search::Search::new(it.query, it.sort, it.hits);
    let results = search.finish(reader, it.limit, &mut |step| tell(Event::Progress(step)))?;
    if let Some(fault) = search.index_fault() {
        let message = format!(
            "the search could not use the index of {}, and read every message",
            reader.home().store_path().display()
        );
        tell(Event::Warning(Error::damaged(message).because(fault).with_hint(hint!["run ", Doctor])));
    }
    Ok(results)
}

fn tree_rows(db: &ReadTransaction, name: &str) -> Result<A> {
    let (family, mut rows, mut known) = (tree::family(db, name)?, Vec::new(), HashMap::new());
    for node in &family.nodes {
        let id = &node.conversation_id;
        if !known.contains_key(id) {
            known.insert(id.clone(), query::resolve(db, id, Naming::Plain)?.conversation);
        }
        let entries = query::live_entries(db, &node.id)?;
        rows.push((
            known[id].clone(),
            entries.first().zip(entries.last()).map(|(one, last)| (one.id(), last.id())),
        ));
    }
    Ok(A::TreeRows((family, rows)))
}

fn plan_flag(reader: &Reader, filter: Filter) -> Result<A> {
    let wider = Filter { ended_only: false, pinned: None, ..filter.clone() };
    let wider = if wider == filter { Vec::new() } else { query::list_all(reader, &wider.into(), None)? };
    let count = |is_left_out: &dyn Fn(&Conversation) -> bool| {
        wider.iter().filter(|it| is_left_out(it)).count() as u64
    };
    let open = count(&|row| filter.ended_only && row.ended_at.is_none());
    let pinned = count(&|row| filter.pinned.is_some() && row.pinned);
    Ok(A::PlanFlag((query::list_all(reader, &filter.into(), None)?, open, pinned)))
}

pub(in crate::service) fn parse(
    Import { mut files, agent, update }: Import,
    environment: &Environment,
    call: &mut Call,
) -> Result<Parsed> {
    if let Some(agent) = agent.filter(|_| files.is_empty()) {
        files.extend(agent.folders(environment)?.into_iter().map(Some));
    }
    let mut stream = || {
        let bytes = call.input.take().unwrap_or_else(|| Box::new(std::io::empty()));
        Input::Stream { name: "standard input".into(), bytes }
    };
    let inputs = files.into_iter().map(|file| file.map_or_else(&mut stream, Input::File)).collect();
    let mut parsed =
        Parsed::read_of(agent, inputs, &call.cancel, &mut |step| (call.tell)(Event::Progress(step)))?;
    parsed.updates = update;
    Ok(parsed)
}
