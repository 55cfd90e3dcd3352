//! Delete, prune and move in a home that has a kept store.
//!
//! Hermes' store comes first, and a copy goes only once that store no longer has its conversation. So whatever
//! stops the work between the two leaves the conversation whole in the kept store.

use std::collections::HashSet;

use super::remove::remove_into;
use super::{Disposal, Plan, PruneRequest, Reach, Removal, SkipReason, Skipped, ToDelete, plan};
use crate::action::kept::{self, Compare};
use crate::model::{Filter, Test};
use crate::query::search::source_meant;
use crate::query::{Sessions, Size};
use crate::store::{Annotations, Part, Reader, Writer};
use crate::{Error, OnProgress, Result};

/// A plan that takes the kept copies too.
pub(crate) fn plan_delete(reader: &Reader, names: &[String], reach: Reach, force: bool) -> Result<Plan> {
    with_part_in_store(
        reader,
        plan::plan_named(&reader.with_kept(), names, reach, reader.clock.now(), force)?,
    )
}

/// The same for all that a prune would choose, and for those of its kind that are only kept.
pub(crate) fn plan_delete_by_filter(
    reader: &Reader,
    request: &PruneRequest,
    progress: OnProgress,
) -> Result<Plan> {
    let plan = plan::plan_prune(&reader.with_kept(), request, reader.clock.now(), progress)?;
    require_kept_pins(reader)?;
    require_known_names(reader, &plan)?;
    with_part_in_store(reader, plan)
}

/// `-job:digets` would spare nothing. A name counts if any profile has it, since one filter serves them all.
fn require_known_names(reader: &Reader, plan: &Plan) -> Result<()> {
    for test in plan.filter().filter(|_| !plan.doomed.is_empty()).into_iter().flat_map(Filter::negated_names)
    {
        let is_hermes_source = |it: &Filter| {
            it.source.as_ref().is_some_and(|it| source_meant(it, &Default::default()).is_some())
        };
        let has = |store: &Reader| store.with_kept().read(|db| Sessions::new(db).any_passes(test));
        let is_known = matches!(test, Test::Meets(part) if is_hermes_source(part))
            || has(reader)?
            || reader.home().profiles()?.into_iter().any(|home| has(&reader.of_home(home)) == Ok(true));
        if !is_known {
            let words = test.words();
            return Err(Error::usage(format!("-{words} would spare nothing"))
                .because(format!("no conversation has {words}"))
                .with_hint("check its spelling, or leave it out"));
        }
    }
    Ok(())
}

/// A list gets by without a kept store that cannot be read. What must spare pins does not.
fn require_kept_pins(reader: &Reader) -> Result<()> {
    let fault = reader.kept_fault().filter(|_| reader.has_kept_store());
    fault.map_or(Ok(()), |fault| {
        Err(fault.context("nothing is pruned, because the pins in the kept store cannot be read"))
    })
}

fn with_part_in_store(reader: &Reader, plan: Plan) -> Result<Plan> {
    if !reader.has_kept_store() {
        return Ok(plan);
    }
    let mut part = plan_for(reader, plan.doomed.iter())?;
    part.rule.spare_pinned = plan.rule.spare_pinned;
    Ok(Plan { in_store: Some(part.into()), ..plan })
}

/// A plan for those of the targets' sessions that this one store has.
fn plan_for<'a>(store: &Reader, targets: impl Iterator<Item = &'a ToDelete> + Clone) -> Result<Plan> {
    let present = present_in(store, targets.clone())?;
    let ids: Vec<_> =
        targets.flat_map(|it| &it.sessions).filter(|id| present.contains(*id)).cloned().collect();
    plan::plan_delete(store, &ids, Reach::Segment, store.clock.now())
}

fn present_in<'a>(
    store: &Reader,
    targets: impl Iterator<Item = &'a ToDelete> + Clone,
) -> Result<HashSet<String>> {
    store.read(|db| {
        let ids = targets.clone().flat_map(|it| &it.sessions);
        ids.filter_map(|id| db.has_session(id).map(|has| has.then(|| id.clone())).transpose()).collect()
    })
}

/// A plan that leaves the kept copies in place. Its rows say which have one.
pub(crate) fn plan_prune(reader: &Reader, request: &PruneRequest, progress: OnProgress) -> Result<Plan> {
    if request.filter.mentions(&|it| it.kept) {
        return Err(Error::usage("prune cannot filter by is:kept")
            .with_hint("use `petasos prune --keep`, which makes the copies first"));
    }
    let mut plan = plan::plan_prune(reader, request, reader.clock.now(), progress)?;
    require_known_names(reader, &plan)?;
    if !reader.has_kept_store() {
        return Ok(plan);
    }
    // A pin, or what a negated filter word names, may be on a segment that is only kept.
    let flags = reader.with_kept().read(|db| {
        let sessions = Sessions::new(db);
        let flags = |it: &ToDelete| match sessions.chain_by_id(it.id())? {
            Some(chain) if sessions.meets_conditions(&request.filter, &chain)? => {
                Ok(Some((chain.is_kept(), sessions.is_pinned(&chain))))
            }
            _ => Ok(None),
        };
        plan.doomed.iter().map(flags).collect::<Result<Vec<_>>>()
    })?;
    require_kept_pins(reader)?;
    for (mut target, flags) in std::mem::take(&mut plan.doomed).into_iter().zip(flags) {
        let Some((is_kept, is_pinned)) = flags else { continue };
        (target.conversation.kept, target.conversation.pinned) = (is_kept, is_pinned);
        if is_pinned && !request.include_pinned {
            plan.spared.push(Skipped { conversation: target.conversation, why: SkipReason::Pinned });
        } else {
            plan.doomed.push(target);
        }
    }
    plan.size = plan::total_size(&plan.doomed);
    Ok(plan)
}

pub(crate) fn remove(
    writer: &Writer,
    plan: &Plan,
    disposal: Disposal,
    progress: OnProgress,
) -> Result<Removal> {
    if plan.in_store.is_some() {
        set_aside_reused_ids(writer, plan)?;
    } else if plan.filter().is_some() {
        // A copy that stays must have the latest turns.
        let staying = plan.doomed.iter().filter(|it| plan.keeps_first() || it.conversation.kept);
        let compare = if plan.keeps_first() { Compare::Rows } else { Compare::Digests };
        let copied = kept::copy(writer.reader(), &writer.kept(), &families(staying), compare, progress);
        copied.and_then(kept::Kept::require_all).map_err(|error| error.context("nothing is pruned"))?;
    }
    let removal = remove_into(writer, plan.in_store(), disposal, None, progress)?;
    remove_copies(writer, plan, removal, disposal, None, progress)
}

/// A kept store that cannot be read is reported when its turn comes.
fn set_aside_reused_ids(writer: &Writer, plan: &Plan) -> Result<()> {
    if writer.reader().kept_fault().is_some() {
        return Ok(());
    }
    kept::set_aside(writer.reader(), &writer.kept(), plan.in_store().sessions())
}

/// Fails if either store of `to` has another session with one of these ids, or a copy with more turns.
pub(crate) fn check_move(from: &Reader, to: &Reader, plan: &Plan) -> Result<()> {
    super::check_move(from, to, plan.in_store())?;
    from.with_kept().read(|ours| {
        to.with_kept().read(|theirs| {
            for id in plan.sessions() {
                let own = ours.holding(id)?;
                let copy = ours.kept.filter(|it| it.has_session(id) == Ok(true)).unwrap_or(own);
                for (part, other) in theirs.parts() {
                    if kept::is_reused(own, other, id)?
                        || part == Part::Kept && other.messages_in(id)? > copy.messages_in(id)?
                    {
                        return Err(super::move_to::another_version(to, id));
                    }
                }
            }
            Ok(())
        })
    })
}

pub(crate) fn move_to(from: &Writer, to: &Writer, plan: &Plan, progress: OnProgress) -> Result<Removal> {
    if plan.in_store.is_some() {
        set_aside_reused_ids(from, plan)?;
    }
    crate::action::tags::copy_tags(from, to, plan.sessions())?;
    let removal = super::move_to(from, to, plan.in_store(), progress)?;
    remove_copies(from, plan, removal, Disposal::InTrash, Some(to), progress)
}

fn families<'a>(targets: impl Iterator<Item = &'a ToDelete>) -> Vec<Vec<String>> {
    targets.map(|it| it.sessions.clone()).collect()
}

/// Goes on from the `removal` in Hermes' store. The copies first go to the kept store of `to`, if there is one.
fn remove_copies(
    writer: &Writer,
    plan: &Plan,
    mut removal: Removal,
    disposal: Disposal,
    to: Option<&Writer>,
    progress: OnProgress,
) -> Result<Removal> {
    if plan.in_store.is_none() {
        return Ok(removal);
    }
    removal.spared.splice(..0, plan.spared.iter().cloned());
    let (kept, before) = (writer.kept(), removal.clone());
    let mut work = || {
        let staying = present_in(writer.reader(), plan.doomed.iter())?;
        let (gone, stay): (Vec<_>, Vec<_>) =
            plan.doomed.iter().partition(|it| it.sessions.iter().all(|id| !staying.contains(id)));
        let returned = stay.iter().filter(|it| it.conversation.only_kept);
        removal.spared.extend(
            returned.map(|it| Skipped { conversation: it.conversation.clone(), why: SkipReason::Changed }),
        );
        let size = plan::total_size(gone.iter().copied());
        let together = (gone.len() as u64, size);
        removal.warnings.extend(super::settle(&kept, &[], progress)?);
        let copies = plan_for(kept.reader(), gone.iter().copied())?;
        if let Some(to) = to {
            let families = families(copies.doomed.iter());
            kept::copy(kept.reader(), &to.kept(), &families, Compare::Rows, progress)?.require_all()?;
        }
        let shared_entry = removal.trash_id.clone().map(|id| (id, together));
        let removed = remove_into(&kept, &copies, disposal, shared_entry, progress)?;
        removal.trash_id = removal.trash_id.take().or(removed.trash_id);
        removal.warnings.extend(removed.warnings);
        let changed = || Error::conflict("the copy changed during the delete").with_hint("delete it again");
        removed.stopped.or(removed.spared.first().map(|_| changed())).map_or(Ok(()), Err)?;
        (removal.conversations, removal.size) =
            (together.0, Size { messages: size.messages.max(before.size.messages), ..size });
        Annotations::forget(writer, &gone.iter().flat_map(|it| &it.sessions).collect())
    };
    match work() {
        Err(error) if removal.conversations == 0 && removal.trash_id.is_none() => Err(error),
        outcome => {
            let failure = outcome.err().map(|error| error.context("a kept copy was not removed"));
            Ok(Removal { stopped: removal.stopped.clone().or(failure), ..removal })
        }
    }
}
