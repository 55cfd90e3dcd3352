//! From what a person typed to one conversation.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::list::list;
use super::{ListRequest, Sessions};
use crate::model::{Chain, Conversation, Filter, Kinship, Session, comparable, secrets, title};
use crate::store::{Cells, ReadTransaction};
use crate::{Error, ErrorKind, Result};

const CANDIDATES_SHOWN: usize = 6;
/// More sessions than this under one prefix are taken to be more than one conversation.
const LONGEST_CHAIN: usize = 1_000;

/// Which names a command accepts. An exact id always comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Naming {
    /// An exact title, else a unique id prefix.
    Plain,
    /// As `Plain`, but `NAME` leads to its latest `NAME #N` that is not a branch.
    Resume,
    /// As `Resume`, with no prefixes: `job_7` must not land in `job_70`.
    Turn,
}

/// A conversation, and the segment of it that a name matched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Named {
    pub conversation: Conversation,
    /// The segment that the name matched.
    pub segment_id: String,
}

/// Finds the conversation that `name` stands for, archived and unlisted ones included.
pub fn resolve(db: &ReadTransaction, name: &str, naming: Naming) -> Result<Named> {
    let sessions = Sessions::new(db);
    let (chain, segment_id) = find(&sessions, name, naming)?;
    Ok(Named { conversation: sessions.conversation(&chain)?, segment_id })
}

/// The conversations with a title that is `name` in any case, or else with one that has it in it. The latest come first.
pub(crate) fn with_title_like(db: &ReadTransaction, name: &str, limit: usize) -> Result<Vec<Conversation>> {
    let (sessions, wanted) = (Sessions::new(db), comparable(&title::as_seen(name)));
    let mut fits: Vec<_> =
        titles(db)?.into_iter().map(|(rowid, title)| (rowid, comparable(&title::as_seen(&title)))).collect();
    let has_whole = fits.iter().any(|(_, title)| *title == wanted);
    fits.retain(
        |(_, title)| if has_whole { *title == wanted } else { !wanted.is_empty() && title.contains(&wanted) },
    );
    fits.sort_unstable();
    let holders =
        fits.iter().rev().take(LONGEST_CHAIN).filter_map(|(rowid, _)| sessions.by_rowid(*rowid).transpose());
    sessions
        .distinct_chains(holders.collect::<Result<Vec<_>>>()?)?
        .iter()
        .take(limit)
        .map(|chain| sessions.conversation(chain))
        .collect()
}

/// The latest conversation held in a terminal: of the workspace `here` if it has one, else of the main checkout
/// if `here` is a linked worktree, else of any.
pub fn latest_in_terminal(db: &ReadTransaction, here: &Path) -> Result<Option<Conversation>> {
    let main = main_checkout(here);
    for here in [here].into_iter().chain(main.as_deref()).map(Some).chain([None]) {
        let mut request = ListRequest::default();
        request.filter.here = here.map(Into::into);
        request.filter.terminal_only = true;
        if let Some(row) = list(db, &request, None, 1)?.rows.pop() {
            return Ok(Some(row.conversation));
        }
    }
    Ok(None)
}

/// The `.git` of a linked worktree is a file that names `MAIN/.git/worktrees/NAME`.
fn main_checkout(worktree: &Path) -> Option<PathBuf> {
    let link = std::fs::read_to_string(worktree.join(".git")).ok()?;
    let own = worktree.join(link.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
    own.parent().filter(|folder| folder.ends_with(".git/worktrees"))?.ancestors().nth(2).map(Path::to_owned)
}

pub(crate) fn chain(sessions: &Sessions, name: &str) -> Result<Chain> {
    find(sessions, name, Naming::Plain).map(|(chain, _)| chain)
}

pub(crate) fn find(sessions: &Sessions, name: &str, naming: Naming) -> Result<(Chain, String)> {
    if name.is_empty() {
        return Err(Error::usage("the session's name is empty")
            .with_hint("give an id, a title or the start of an id"));
    }
    let mut found = sessions.by_id(name)?;
    // A title was cleaned when it was set, so the words that set it must lead to it.
    let cleaned = title::clean(name).ok().flatten().filter(|cleaned| cleaned != name);
    for title in [name].into_iter().chain(cleaned.as_deref()) {
        if found.is_none() && naming != Naming::Plain {
            found = latest_successor(sessions, title)?;
        }
        if found.is_none() {
            let mut holders = sessions.matching("title = ?", [title])?;
            // Hermes can give a title again once it has deleted its holder.
            if holders.iter().any(|holder| !holder.is_only_kept()) {
                holders.retain(|holder| !holder.is_only_kept());
            }
            found = only_one(sessions, name, holders)?;
        }
    }
    if found.is_none() {
        let (wanted, mut alike) = (title::as_seen(name), Vec::new());
        for (rowid, _) in
            titles(sessions.db)?.iter().filter(|(_, it)| !it.is_ascii() && title::as_seen(it) == wanted)
        {
            alike.extend(sessions.by_rowid(*rowid)?);
        }
        found = only_one(sessions, name, alike)?;
    }
    if found.is_none() && naming != Naming::Turn {
        let prefixed = format!(
            "rowid IN (SELECT rowid FROM sessions WHERE id LIKE ? ESCAPE '\\' LIMIT {LONGEST_CHAIN})"
        );
        found = only_one(sessions, name, sessions.matching(&prefixed, [like_prefix(name)])?)?;
    }
    let Some(session) = found else { return Err(not_found(sessions, name)?) };
    let id = session.id.clone();
    Ok((sessions.chain_of(session)?, id))
}

/// For completing a name: up to `limit` conversations, archived ones too, in which a title or an id starts
/// with `start` in any case. Those created last come first.
pub fn starting_with(db: &ReadTransaction, start: &str, limit: usize) -> Result<Vec<Conversation>> {
    let lowercase = start.to_lowercase();
    let titled = titles(db)?.into_iter().filter(|(_, title)| title.to_lowercase().starts_with(&lowercase));
    let by_id = "SELECT rowid FROM sessions WHERE id LIKE ? ESCAPE '\\'";
    let mut rowids =
        Vec::from_iter(db.rows_of_both(by_id, [like_prefix(start)], |_| ())?.iter().map(|it| it.0));
    rowids.extend(titled.map(|(rowid, _)| rowid));
    rowids.sort_unstable();

    let (sessions, listed) = (Sessions::new(db), Filter::everything());
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some(rowid) = rowids.pop().filter(|_| found.len() < limit) {
        let Some(session) = sessions.by_rowid(rowid)?.filter(|it| !seen.contains(&it.id)) else { continue };
        let chain = sessions.chain_of(session)?;
        seen.extend(chain.ids());
        if sessions.admits(&listed, &chain)? {
            found.push(sessions.conversation(&chain)?);
        }
    }
    Ok(found)
}

/// Every title in use, with the row that holds it. They come from their index, not from the table.
pub(crate) fn titles(db: &ReadTransaction) -> Result<Vec<(i64, String)>> {
    let sql = "SELECT rowid, title FROM sessions WHERE title IS NOT NULL";
    db.rows_of_both(sql, [], |row| row.text(1).unwrap_or_default())
}

fn like_prefix(text: &str) -> String {
    // LIKE would stop at a NUL, and then match what comes before it.
    text.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_").replace('\0', "\u{fffd}") + "%"
}

fn latest_successor(sessions: &Sessions, name: &str) -> Result<Option<Session>> {
    let mut successors = Vec::new();
    for (rowid, _) in titles(sessions.db)?.iter().filter(|(_, it)| title::number_after(name, it).is_some()) {
        successors.extend(sessions.by_rowid(*rowid)?);
    }
    successors
        .sort_by(|one, other| other.started_at.unwrap_or(0.0).total_cmp(&one.started_at.unwrap_or(0.0)));
    for successor in successors {
        if !matches!(sessions.chain_of(successor.clone())?.kinship, Kinship::Branch | Kinship::Subagent) {
            return Ok(Some(successor));
        }
    }
    Ok(None)
}

/// Several segments of one conversation are no ambiguity.
fn only_one(sessions: &Sessions, name: &str, mut matches: Vec<Session>) -> Result<Option<Session>> {
    matches.sort_by(|one, other| other.id.cmp(&one.id));
    let Some(newest) = matches.first().cloned() else { return Ok(None) };
    let chain = sessions.chain_of(newest.clone())?;
    if matches.iter().all(|session| chain.contains(&session.id)) {
        return Ok(Some(newest));
    }
    Err(Error::new(ErrorKind::Ambiguous, format!("{name:?} names more than one conversation"))
        .because(format!("it matches {}", describe(sessions, matches)?))
        .with_hint("give more of the id"))
}

fn not_found(sessions: &Sessions, name: &str) -> Result<Error> {
    let mut names = titles(sessions.db)?;
    let ids = "SELECT rowid, id FROM sessions ORDER BY id DESC";
    names.extend(sessions.db.rows_of_both(ids, [], |row| row.text(1).unwrap_or_default())?);
    // A title that was cut to fit a list ends in a mark that is no part of it.
    let wanted = name.trim_end_matches(['…', '.']).trim().to_lowercase();
    let mut near: Vec<_> =
        names.iter().filter_map(|(rowid, it)| Some((distance(&wanted, it)?, *rowid))).collect();
    near.sort_by_key(|(distance, _)| *distance);
    let mut candidates = Vec::new();
    for (_, rowid) in near.into_iter().take(4 * CANDIDATES_SHOWN) {
        candidates.extend(sessions.by_rowid(rowid)?);
    }
    let hint = if candidates.is_empty() {
        "`petasos list` shows ids and titles, and -p chooses another profile".to_owned()
    } else {
        format!("did you mean {}?", describe(sessions, candidates)?)
    };
    let home = sessions.db.home;
    Ok(Error::not_found(format!("no session is named {name:?}"))
        .because(format!("no id or title in {} matches", home.store_path().display()))
        .with_hint(hint))
}

/// How far `known` is from the lowercase `wanted`, or `None` if it is no near miss.
fn distance(wanted: &str, known: &str) -> Option<usize> {
    let known = known.to_lowercase();
    if known.contains(wanted) {
        return (!wanted.is_empty()).then_some(usize::from(known != wanted));
    }
    let allowed = (wanted.chars().count() / 4).min(2);
    let typos =
        (known.len().abs_diff(wanted.len()) <= 4 * allowed).then(|| strsim::osa_distance(wanted, &known))?;
    (typos <= allowed).then_some(1 + typos)
}

fn describe(sessions: &Sessions, mut candidates: Vec<Session>) -> Result<String> {
    let more = candidates.split_off(candidates.len().min(4 * CANDIDATES_SHOWN));
    let chains = sessions.distinct_chains(candidates)?;
    let mut names: Vec<_> = chains.iter().take(CANDIDATES_SHOWN).map(id_and_title).collect();
    if chains.len() > CANDIDATES_SHOWN || !more.is_empty() {
        names.push("and more".into());
    }
    Ok(names.join(", "))
}

pub(crate) fn id_and_title(chain: &Chain) -> String {
    match &chain.tip().title {
        Some(title) => format!("{} ({})", chain.tip().id, secrets::mask(title)),
        None => chain.tip().id.clone(),
    }
}
