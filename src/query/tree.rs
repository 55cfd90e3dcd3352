//! A conversation's family. Nothing here recurses, since a chain can have hundreds of links.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Sessions, last_active, resolve};
use crate::Result;
use crate::model::{Chain, Kinship, Session, secrets};
use crate::store::ReadTransaction;

/// Deeper guide lines are cut, so that the text keeps its room.
const DEEPEST_GUIDE: usize = 8;

/// Every session that shares an ancestor with the one that was named.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Family {
    /// In the order of drawing: each node is followed by its descendants. There is at least one.
    pub nodes: Vec<Node>,
    /// The place in `nodes` of the session that was named.
    pub named: usize,
    /// The first node's parent, if its row is gone.
    pub missing_parent: Option<String>,
    /// The parents lead round in a circle, which was cut above its oldest session.
    pub cyclic: bool,
}

/// One session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Node {
    pub id: String,
    pub title: Option<String>,
    pub kind: Kinship,
    /// The live end of its conversation: the id to resume.
    pub conversation_id: String,
    pub source: String,
    pub message_count: u64,
    pub started_at: Option<f64>,
    pub last_active: Option<f64>,
    /// Hermes' store no longer has it, and petasos keeps a copy.
    pub only_kept: bool,
    /// The title, or else how it began. Empty if it has neither.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub label: String,
    /// The number of its ancestors.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub depth: usize,
    /// The lines to draw before it. A continuation or a reset stands under its parent, not further in.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub guide: String,
}

impl Node {
    /// The sign between the guide lines and the label.
    pub fn sign(&self) -> char {
        match self.kind {
            Kinship::Root => '■',
            Kinship::Continuation => '↓',
            Kinship::Branch => '◆',
            Kinship::Subagent => '○',
            Kinship::Reset => '↺',
        }
    }

    /// Its kind in a word, as in JSON.
    pub fn kind_name(&self) -> &'static str {
        match self.kind {
            Kinship::Root => "root",
            Kinship::Continuation => "continuation",
            Kinship::Branch => "branch",
            Kinship::Subagent => "subagent",
            Kinship::Reset => "reset",
        }
    }
}

/// A session that waits to be drawn.
struct Waiting {
    chain: Chain,
    segment: usize,
    depth: usize,
    /// For each level of indentation, whether its line goes on further down.
    lines: Vec<bool>,
    /// It is the first on its level, and so hangs on the line.
    hangs: bool,
}

/// The family of the conversation that `name` stands for.
pub fn family(db: &ReadTransaction, name: &str) -> Result<Family> {
    let sessions = Sessions::new(db);
    let (chain, named) = resolve::find(&sessions, name, resolve::Naming::Plain)?;
    let (mut top, cyclic) = topmost(&sessions, chain)?;
    if cyclic {
        top.kinship = Kinship::Root;
    }
    let missing_parent = top.root().parent_id.clone().filter(|_| !cyclic);
    let mut met: HashSet<_> = top.ids().into_iter().collect();
    let mut waiting = vec![Waiting { chain: top, segment: 0, depth: 0, lines: Vec::new(), hangs: false }];
    let mut nodes = Vec::new();
    while let Some(next) = waiting.pop() {
        nodes.push(node(&sessions, &next)?);
        let Waiting { chain, segment, depth, lines, .. } = next;
        let mut children = child_conversations(&sessions, &chain.segments()[segment], &mut met)?;
        let successor = if segment + 1 < chain.segments().len() {
            Some((chain, segment + 1))
        } else {
            let reset = children.iter().rposition(|child| child.kinship == Kinship::Reset);
            reset.map(|at| (children.remove(at), 0))
        };
        let (depth, mut goes_on) = (depth + 1, successor.is_some());
        if let Some((chain, segment)) = successor {
            waiting.push(Waiting { chain, segment, depth, lines: lines.clone(), hangs: false });
        }
        for chain in children.into_iter().rev() {
            let lines = [&lines[lines.len().saturating_sub(DEEPEST_GUIDE)..], &[goes_on]].concat();
            waiting.push(Waiting { chain, segment: 0, depth, lines, hangs: true });
            goes_on = true;
        }
    }
    let named = nodes.iter().position(|node| node.id == named).unwrap_or(0);
    Ok(Family { nodes, named, missing_parent, cyclic })
}

/// The conversation at the top, and whether the way up ran in a circle.
fn topmost(sessions: &Sessions, mut chain: Chain) -> Result<(Chain, bool)> {
    let mut passed = Vec::<Chain>::new();
    loop {
        let parent = chain.root().parent_id.as_deref().map(|id| sessions.chain_by_id(id));
        let Some(parent) = parent.transpose()?.flatten() else { return Ok((chain, false)) };
        passed.push(chain);
        if let Some(start) = passed.iter().position(|it| it.root().id == parent.root().id) {
            let oldest = passed.drain(start..).min_by_key(|it| it.root().start_order());
            return Ok((oldest.unwrap_or(parent), true));
        }
        chain = parent;
    }
}

/// The conversations that began from `parent`, the oldest first.
fn child_conversations(
    sessions: &Sessions,
    parent: &Session,
    met: &mut HashSet<String>,
) -> Result<Vec<Chain>> {
    let mut children = sessions.children(parent)?;
    children.retain(|child| !met.contains(&child.id));
    children.sort_by_cached_key(Session::start_order);
    let chains = sessions.distinct_chains(children)?;
    met.extend(chains.iter().flat_map(Chain::ids));
    Ok(chains)
}

fn node(sessions: &Sessions, waiting: &Waiting) -> Result<Node> {
    let session = &waiting.chain.segments()[waiting.segment];
    let kind = match waiting.segment.checked_sub(1).map(|before| &waiting.chain.segments()[before]) {
        None => waiting.chain.kinship,
        Some(before) if before.was_compressed() => Kinship::Continuation,
        Some(_) => Kinship::Reset,
    };
    // From 0.20, compression moves the title on to the new segment.
    let later_title = || waiting.chain.segments()[waiting.segment..].iter().find_map(|it| it.title.as_ref());
    let label = match later_title() {
        Some(title) => secrets::mask(title).into_owned(),
        None => sessions.opening(&Chain::new(session.clone(), kind))?.text,
    };
    Ok(Node {
        id: session.id.clone(),
        title: session.title.clone(),
        kind,
        conversation_id: waiting.chain.tip().id.clone(),
        source: session.source.clone(),
        message_count: session.message_count,
        started_at: session.started_at,
        last_active: last_active::last_active(sessions.db, session)?,
        only_kept: session.is_only_kept(),
        label,
        depth: waiting.depth,
        guide: guide(&waiting.lines, waiting.hangs),
    })
}

fn guide(lines: &[bool], hangs: bool) -> String {
    let pieces =
        lines.iter().enumerate().map(|(level, goes_on)| match (hangs && level + 1 == lines.len(), goes_on) {
            _ if level == 0 && lines.len() > DEEPEST_GUIDE => "… ",
            (true, true) => "├─",
            (true, false) => "└─",
            (false, true) => "│ ",
            (false, false) => "  ",
        });
    pieces.collect()
}
