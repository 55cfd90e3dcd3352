//! What a delete or a prune would remove, and what it would spare. Nothing here writes.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use super::{Dependents, side_files};
use crate::model::{Chain, Conversation, DAY, Filter, Kinship, Opening, Running};
use crate::query::{Delegates, LeftOut, Naming, Scale, Sessions, Size, resolve, selection};
use crate::store::Part;
use crate::store::{Cells, Cron, Pins, ReadTransaction, Reader, Tags};
use crate::{Home, OnProgress, Progress, Result, query};

/// Conversations measured in one read.
const BATCH: usize = 250;

/// How much of a named conversation to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reach {
    Conversation,
    /// Only the compression segment that the name matches, as Hermes does.
    Segment,
}

/// Which conversations [`plan_prune`] is to take.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PruneRequest {
    /// With no conditions, it takes what has been idle for [`Self::DEFAULT_DAYS`].
    pub filter: Filter,
    pub include_pinned: bool,
    /// Conversations that were never ended too. Running ones are spared all the same.
    pub include_open: bool,
    /// Copies them to the kept store first. Only the binary's prune does that; [`remove`](super::remove) refuses it.
    #[doc(hidden)]
    pub keep_first: bool,
}

impl PruneRequest {
    pub const DEFAULT_DAYS: u32 = 90;
}

impl From<Filter> for PruneRequest {
    fn from(filter: Filter) -> Self {
        Self { filter, ..Self::default() }
    }
}

/// A preview, which [`remove`](super::remove) carries out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    pub doomed: Vec<ToDelete>,
    pub spared: Vec<Skipped>,
    /// The sum over `doomed`.
    pub size: Size,
    pub left_out: LeftOut,
    pub(super) rule: Rule,
    /// Where the kept copies go too: the part of this plan that is about Hermes' store.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub(super) in_store: Option<Box<Plan>>,
}

impl Plan {
    #[doc(hidden)]
    pub fn keeps_first(&self) -> bool {
        self.rule.keep_first
    }

    /// How many of the conversations have a kept copy, and whether those copies go too.
    #[doc(hidden)]
    pub fn kept_copies(&self) -> (u64, bool) {
        (self.doomed.iter().filter(|it| it.conversation.kept).count() as u64, self.in_store.is_some())
    }

    pub(super) fn ids(&self) -> Vec<String> {
        self.doomed.iter().map(|it| it.id().to_owned()).collect()
    }

    pub(super) fn sessions(&self) -> impl Iterator<Item = &String> + Clone {
        self.doomed.iter().flat_map(|it| &it.sessions)
    }

    pub(crate) fn in_store(&self) -> &Self {
        self.in_store.as_deref().unwrap_or(self)
    }

    /// The conditions of a prune, with its default filled in. `None` where conversations were named.
    pub fn filter(&self) -> Option<&Filter> {
        self.rule.filter.as_ref()
    }
}

/// A conversation that is to go, with its subagents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToDelete {
    pub conversation: Conversation,
    pub size: Size,
    /// The ids of the segments that go, then those of the subagents.
    pub sessions: Vec<String>,
    /// The names of its side files.
    pub files: Vec<String>,
    subagents: Vec<String>,
    /// Any message with a higher id came after the preview.
    newest_message: i64,
}

impl ToDelete {
    /// The newest segment that goes. It is the conversation's id, unless only earlier segments were named.
    pub fn id(&self) -> &str {
        let mut segments = self.conversation.segments.iter().rev();
        segments.find(|id| self.sessions.contains(id)).unwrap_or(&self.conversation.id)
    }
}

pub(super) fn total_size<'a>(targets: impl IntoIterator<Item = &'a ToDelete>) -> Size {
    let mut size = Size::default();
    targets.into_iter().for_each(|it| size += it.size);
    size
}

/// A conversation that was chosen, and stays all the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    #[serde(flatten)]
    pub conversation: Conversation,
    #[serde(rename = "reason", serialize_with = "in_words_or_whole")]
    pub why: SkipReason,
}

/// Why a conversation stays. It displays as a clause: "it is pinned".
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum SkipReason {
    Pinned,
    Running(Running),
    /// It was used or changed between the preview and the transaction.
    Changed,
    /// The store lets only Hermes delete it, with this shell command.
    #[non_exhaustive]
    Guarded {
        command: String,
    },
    /// Part of it is in an entry of the trash that could not be settled.
    Unsettled,
}

impl fmt::Display for SkipReason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pinned => out.write_str("it is pinned"),
            Self::Running(running) => running.fmt(out),
            Self::Unsettled => {
                out.write_str("part of it is in the trash, after a delete or an undo that has not finished")
            }
            Self::Changed => out.write_str("it has changed since the preview"),
            Self::Guarded { command } => {
                write!(out, "it has gateway records that only Hermes can delete; run `{command}`")
            }
        }
    }
}

impl Serialize for SkipReason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

fn in_words_or_whole<S: Serializer>(why: &SkipReason, out: S) -> Result<S::Ok, S::Error> {
    match why {
        _ if crate::wire::is_internal(why) => why.serialize(out),
        SkipReason::Running(running) => serde_json::json!({ "Running": running }).serialize(out),
        SkipReason::Guarded { command } => {
            serde_json::json!({ "Guarded": { "command": command } }).serialize(out)
        }
        plain => out.serialize_str(&format!("{plain:?}")),
    }
}

/// What must still hold when a conversation's turn comes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Rule {
    /// Recent activity alone spares nothing.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    force: bool,
    /// `None` where conversations were named.
    pub(super) filter: Option<Filter>,
    pub(super) spare_pinned: bool,
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    keep_first: bool,
}

/// Plans to delete the conversations with these ids, titles or id prefixes. An unknown name is an error.
pub fn plan_delete(reader: &Reader, names: &[String], reach: Reach, now: f64) -> Result<Plan> {
    plan_named(reader, names, reach, now, false)
}

pub(super) fn plan_named(
    reader: &Reader,
    names: &[String],
    reach: Reach,
    now: f64,
    force: bool,
) -> Result<Plan> {
    let chosen = reader.read(|db| {
        let (sessions, mut chosen) = (Sessions::new(db), Vec::<(Chain, Vec<String>)>::new());
        let mut places = HashMap::new();
        for name in names {
            let (chain, segment) = resolve::find(&sessions, name, Naming::Plain)?;
            let ids = if reach == Reach::Segment { vec![segment] } else { chain.ids() };
            let place = *places.entry(chain.root().id.clone()).or_insert(chosen.len());
            match chosen.get_mut(place) {
                Some((_, earlier)) => earlier.extend(ids),
                None => chosen.push((chain, ids)),
            }
        }
        Ok(chosen)
    })?;
    plan(reader, chosen, Rule { force, ..Rule::default() }, now, &mut |_| {})
}

/// Works out which conversations a prune would take, and changes nothing.
pub fn plan_prune(reader: &Reader, request: &PruneRequest, now: f64, progress: OnProgress) -> Result<Plan> {
    let mut filter = request.filter.clone();
    filter.validate()?;
    if filter.tests_only_states() {
        filter.active_before = Some(now - f64::from(PruneRequest::DEFAULT_DAYS) * DAY);
    }
    filter.ended_only = !request.include_open;
    progress(Progress::at("choosing conversations"));
    let (chains, left_out) = reader.read(|db| selection::select(db, &filter))?;
    let chosen = chains.into_iter().map(|chain| {
        let ids = chain.ids();
        (chain, ids)
    });
    let rule = Rule {
        filter: Some(filter),
        spare_pinned: !request.include_pinned,
        keep_first: request.keep_first,
        force: false,
    };
    Ok(Plan { left_out, ..plan(reader, chosen.collect(), rule, now, progress)? })
}

fn plan(
    reader: &Reader,
    mut chosen: Vec<(Chain, Vec<String>)>,
    rule: Rule,
    now: f64,
    progress: OnProgress,
) -> Result<Plan> {
    // A subagent goes with its parent where both were chosen.
    chosen.sort_by_key(|(chain, _)| chain.kinship == Kinship::Subagent);
    let (delegates, mut files) = (reader.read(Delegates::find)?, side_files::by_owner(reader)?);
    let (doomed, spared, size, left_out) = Default::default();
    let mut plan = Plan { doomed, spared, size, left_out, rule, in_store: None };
    let mut claimed = HashSet::new();
    for (number, batch) in chosen.chunks(BATCH).enumerate() {
        progress(Progress::of("measuring", (number * BATCH) as u64, chosen.len() as u64));
        let verdicts = reader.read(|db| {
            let judge = Judge::new(db, &plan.rule, now)?;
            batch.iter().map(|(chain, ids)| judge.measure(chain, ids, &delegates)).collect::<Result<Vec<_>>>()
        })?;
        for verdict in verdicts {
            match verdict {
                Err(spared) => plan.spared.push(*spared),
                Ok((mut target, sizes)) => {
                    for (id, size) in sizes.into_iter().filter(|(id, _)| claimed.insert(id.clone())) {
                        target.size += size;
                        target.files.extend(files.remove(&id).unwrap_or_default());
                        target.sessions.push(id);
                    }
                    plan.size += target.size;
                    plan.doomed.extend((!target.sessions.is_empty()).then_some(target));
                }
            }
        }
    }
    Ok(plan)
}

/// A conversation with the size of each session that would go, or the reason to spare it.
type Verdict = Result<(ToDelete, Vec<(String, Size)>), Box<Skipped>>;

/// Decides what must stay: for the preview, and again inside each transaction.
pub(super) struct Judge<'a> {
    sessions: Sessions<'a>,
    pub(super) dependents: Dependents,
    pub(super) scale: Scale,
    rule: &'a Rule,
    now: f64,
}

impl<'a> Judge<'a> {
    pub(super) fn new(db: &'a ReadTransaction<'a>, rule: &'a Rule, now: f64) -> Result<Self> {
        if rule.spare_pinned {
            // A list gets by without pins that cannot be read. A prune must not.
            Pins::read(db.home)?;
        }
        if rule.filter.as_ref().is_some_and(|it| it.mentions(&|it| !it.tags.is_empty())) {
            Tags::read(db.home)?;
        }
        if rule.filter.as_ref().is_some_and(|it| it.mentions(&|it| it.failed || it.running)) {
            Cron::check_record(db.home)?;
        }
        let (dependents, scale) = (Dependents::probe(db)?, Scale::of(db));
        Ok(Self { sessions: Sessions::new(db), dependents, scale, rule, now })
    }

    fn measure(&self, chain: &Chain, segments: &[String], delegates: &Delegates) -> Result<Verdict> {
        let db = self.sessions.db;
        let conversation = self.sessions.conversation(chain)?;
        let subagents = delegates.of(&self.sessions, segments)?;
        let ids: Vec<_> = segments.iter().cloned().chain(subagents.iter().flat_map(Chain::ids)).collect();
        if let Some(why) = self.reason_to_spare(chain, &subagents, &ids)? {
            return Ok(Err(Skipped { conversation, why }.into()));
        }
        let sizes = ids.into_iter().map(|id| {
            let size = match db.part_with(&id)? {
                Part::Store => self.scale.session_size(db, &id)?,
                Part::Kept => db.part(Part::Kept).and_then(|kept| Scale::of(kept).session_size(kept, &id))?,
            };
            Ok((id, size))
        });
        let subagents_ids = subagents.iter().map(|chain| chain.root().id.clone()).collect();
        let ((size, sessions, files), newest_message) = (Default::default(), highest_message_id(db)?);
        let target =
            ToDelete { conversation, size, sessions, files, subagents: subagents_ids, newest_message };
        Ok(Ok((target, sizes.collect::<Result<_>>()?)))
    }

    /// `begun` says that some of its messages are gone already, so that filters no longer see it as it was.
    pub(super) fn recheck(&self, target: &ToDelete, begun: bool) -> Result<Option<SkipReason>> {
        let (sessions, then) = (&self.sessions, &target.conversation);
        let Some(chain) = sessions.chain_by_id(&then.id)? else { return Ok(Some(SkipReason::Changed)) };
        let subagents = target.subagents.iter().filter_map(|id| sessions.chain_by_id(id).transpose());
        let subagents = subagents.collect::<Result<Vec<_>>>()?;
        if let Some(why) = self.reason_to_spare(&chain, &subagents, &target.sessions)? {
            return Ok(Some(why));
        }
        if !begun
            && sessions
                .marks()
                .iter()
                .any(|it| it.rest.entry().is_some() && target.sessions.contains(&it.session))
        {
            return Ok(Some(SkipReason::Unsettled));
        }
        let mut changed = chain.tip().ended_at != then.ended_at || chain.ids() != then.segments;
        if let Some(filter) = self.rule.filter.as_ref().filter(|_| !begun) {
            changed |= !selection::meets(sessions, filter, &chain)?;
        }
        for id in &target.sessions {
            let newer = "SELECT 1 FROM messages WHERE session_id = ? AND +id > ?";
            let children = sessions.matching("parent_session_id = ?", [id])?;
            changed |= sessions.db.exists(newer, (id, target.newest_message))?
                || children.iter().any(|child| {
                    child.markers.delegate
                        && !target.subagents.contains(&child.id)
                        && !target.sessions.contains(&child.id)
                });
        }
        Ok(changed.then_some(SkipReason::Changed))
    }

    fn reason_to_spare(
        &self,
        chain: &Chain,
        subagents: &[Chain],
        ids: &[String],
    ) -> Result<Option<SkipReason>> {
        let (sessions, db) = (&self.sessions, self.sessions.db);
        // Nothing runs in these, and what may leave the kept store was decided together with Hermes' store.
        if db.home.reads_backup() || db.home.is_kept() {
            return Ok(None);
        }
        let family = || [chain].into_iter().chain(subagents);
        for member in family().filter(|member| !member.tip().is_only_kept()) {
            let facts =
                Conversation::new(member, db.home, sessions.last_active(member)?, false, Opening::default());
            let is_spared = |why: &Running| *why != Running::RecentlyActive || !self.rule.force;
            let running =
                sessions.cron_runner(member).map(|pid| Running::Turn { holder: format!("cron, pid {pid}") });
            if let Some(running) = running.or(query::running(db, &facts, self.now)?.filter(is_spared)) {
                return Ok(Some(SkipReason::Running(running)));
            }
        }
        if self.rule.spare_pinned {
            let parent = chain.root().parent_id.as_deref().filter(|_| chain.kinship == Kinship::Subagent);
            let parent = parent.map(|id| sessions.chain_by_id(id)).transpose()?.flatten();
            if family().chain(&parent).any(|member| sessions.is_pinned(member)) {
                return Ok(Some(SkipReason::Pinned));
            }
        }
        // A conversation that the gateway keeps records of goes whole or not at all, and only by Hermes' hand.
        for id in chain.ids().iter().chain(ids) {
            let chat = sessions.receipts()?.chat_of(id);
            if chat.is_some() || self.dependents.is_guarded(db, id)? {
                let named = chat.filter(|_| chain.contains(id)).unwrap_or(&chain.tip().id);
                return Ok(Some(SkipReason::Guarded { command: hermes_command(db.home, named) }));
            }
        }
        Ok(None)
    }
}

/// The highest id that a message has or ever had.
pub(super) fn highest_message_id(db: &ReadTransaction) -> Result<i64> {
    let sql = match db.schema.has_table("sqlite_sequence") {
        true => {
            "SELECT max(id) FROM messages UNION ALL SELECT seq FROM sqlite_sequence WHERE name = 'messages'"
        }
        false => "SELECT max(id) FROM messages",
    };
    Ok(db.all(sql, [], |row| row.integer(0))?.into_iter().flatten().max().unwrap_or(0))
}

fn hermes_command(home: &Home, id: &str) -> String {
    let dashes = if id.starts_with('-') { "-- " } else { "" };
    home.exact_hermes_command(&format!("sessions delete {dashes}{}", shell_words::quote(id)))
}
