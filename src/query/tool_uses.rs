//! The files that the agent read and changed, and the commands that it ran. They are found in its tool calls, so a file
//! that a command changed is not among the files.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Sessions, message_ids, resolve, transcript};
use crate::model::{
    Chain, Conversation, FileAction, Filter, Kinship, ToolCall, ToolResult, comparable, content,
};
use crate::store::{Cells, Part, ReadTransaction, Reader};
use crate::{Environment, OnProgress, Progress, Result};

/// A read takes this many pieces, each of this many message ids.
const PIECES: usize = 64;
const IDS_PER_PIECE: i64 = 2_048;
const CALLS_PER_READ: usize = 2_000;
/// The results of one message's calls follow it directly.
const MOST_RESULTS: usize = 64;

/// What to look for. A path is one from [`path_to_look_for`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sought {
    Files(Option<String>),
    Edits(Option<String>),
    /// With this text in them, in any case.
    Commands(Option<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Use {
    /// The path is absolute, unless the conversation has no directory.
    File { path: String, action: FileAction },
    /// There is no code while it runs, or if it never ended.
    Command { command: String, exit_code: Option<i64> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolUse {
    #[serde(flatten)]
    pub what: Use,
    pub session_id: String,
    /// The message with the call.
    pub message_id: i64,
    pub timestamp: Option<f64>,
}

/// A path that starts at the root, the user's home or the current directory is that one place. Any other can stand anywhere.
pub fn path_to_look_for(typed: &str, environment: &Environment) -> String {
    match Path::new(typed).components().next() {
        Some(Component::Normal(first)) if first != "~" => typed.trim_end_matches('/').to_owned(),
        _ => environment.as_stored(typed).to_string_lossy().into_owned(),
    }
}

impl Sought {
    /// Letters that a stored call must have, however its JSON is escaped.
    fn needle(&self) -> &str {
        let text = match self {
            Self::Files(path) | Self::Edits(path) => path.as_deref().and_then(|path| path.rsplit('/').next()),
            Self::Commands(text) => text.as_deref(),
        };
        let runs = text.unwrap_or_default().split(|c: char| !c.is_ascii_alphanumeric());
        runs.max_by_key(|run| run.len()).unwrap_or_default()
    }

    /// Whether a call with no `needle` in it can still be meant, since it counts from a directory that has it.
    fn is_met_by_directory(&self, cwd: &str) -> bool {
        matches!(self, Self::Files(Some(path)) | Self::Edits(Some(path)) if is_at_or_in(cwd, path))
    }

    fn admits(&self, what: &Use) -> bool {
        match (self, what) {
            (Self::Files(wanted), Use::File { path, .. })
            | (Self::Edits(wanted), Use::File { path, action: FileAction::Edited }) => {
                wanted.as_ref().is_none_or(|wanted| is_at_or_in(path, wanted))
            }
            (Self::Commands(wanted), Use::Command { command, .. }) => {
                wanted.as_ref().is_none_or(|wanted| comparable(command).contains(&comparable(wanted)))
            }
            _ => false,
        }
    }
}

/// Whole names are compared, and a file's may be given without its extension.
fn is_at_or_in(path: &str, wanted: &str) -> bool {
    if wanted.starts_with('/') {
        return Path::new(path).starts_with(wanted);
    }
    let (path, wanted) = (comparable(&format!("/{path}")), comparable(&format!("/{wanted}")));
    format!("{path}/").contains(&format!("{wanted}/"))
        || path.rsplit_once('.').is_some_and(|(stem, _)| stem.ends_with(&wanted))
}

/// A message that has calls.
#[derive(Clone)]
struct Candidate {
    part: Part,
    id: i64,
    session: String,
    at: Option<f64>,
}

/// Up to `limit` uses, the newest first, each with its conversation. With `within`, only those of that conversation.
pub(crate) fn find(
    reader: &Reader,
    sought: &Sought,
    within: Option<&str>,
    filter: &Filter,
    limit: Option<usize>,
    progress: OnProgress,
) -> Result<Vec<(ToolUse, Conversation)>> {
    let mut candidates = match within {
        Some(name) => reader.read(|db| {
            let sessions = Sessions::new(db);
            candidates_in(&sessions, &resolve::chain(&sessions, name)?, Some(sought), None)
        })?,
        None => all_candidates(reader, sought, progress)?,
    };
    // A time, or a command's failure, is about the use itself, and not about its conversation.
    candidates.retain(|it| filter.admits_activity(it.at));
    let must_fail = filter.failed && matches!(sought, Sought::Commands(_));
    let filter = &Filter { active_before: None, failed: filter.failed && !must_fail, ..filter.clone() };
    let is_wanted = |what: &Use| {
        sought.admits(what)
            && (!must_fail || matches!(what, Use::Command { exit_code: Some(code), .. } if *code != 0))
    };
    candidates.sort_by(|one, other| {
        other.at.unwrap_or(0.0).total_cmp(&one.at.unwrap_or(0.0)).then(other.id.cmp(&one.id))
    });
    let (mut found, limit) = (Vec::new(), limit.unwrap_or(usize::MAX));
    for (batch, done) in candidates.chunks(CALLS_PER_READ).zip((0..).step_by(CALLS_PER_READ)) {
        progress(Progress::of("reading tool calls", done, candidates.len() as u64));
        found.extend(reader.read(|db| {
            let (sessions, mut owners, mut more) = (Sessions::new(db), HashMap::new(), Vec::new());
            for candidate in batch {
                if found.len() + more.len() >= limit {
                    break;
                }
                if !owners.contains_key(&candidate.session) {
                    owners.insert(
                        &candidate.session,
                        Owner::admitted(&sessions, &candidate.session, filter, within.is_some())?,
                    );
                }
                let Some(Some((owner, row))) = owners.get_mut(&candidate.session) else { continue };
                for found in
                    owner.uses(&sessions, candidate)?.into_iter().rev().filter(|it| is_wanted(&it.what))
                {
                    if row.is_none() {
                        *row = Some(sessions.conversation(&owner.chain)?);
                    }
                    more.extend(row.clone().map(|row| (found, row)));
                }
            }
            Ok(more)
        })?);
        if found.len() >= limit {
            break;
        }
    }
    found.truncate(limit);
    Ok(found)
}

/// The uses of one conversation, in order. With `since`, only those from then on.
pub(super) fn of(
    sessions: &Sessions,
    chain: &Chain,
    sought: Option<&Sought>,
    since: Option<f64>,
) -> Result<Vec<ToolUse>> {
    let (mut owner, mut found) = (Owner::new(chain.clone(), sought.is_none()), Vec::new());
    for candidate in candidates_in(sessions, chain, sought, since)? {
        found.extend(
            owner
                .uses(sessions, &candidate)?
                .into_iter()
                .filter(|it| sought.is_none_or(|sought| sought.admits(&it.what))),
        );
    }
    Ok(found)
}

pub(super) fn any(sessions: &Sessions, chain: &Chain, sought: &Sought) -> Result<bool> {
    Ok(!of(sessions, chain, Some(sought), None)?.is_empty())
}

fn candidates_in(
    sessions: &Sessions,
    chain: &Chain,
    sought: Option<&Sought>,
    since: Option<f64>,
) -> Result<Vec<Candidate>> {
    let cwd = chain.newest(|segment| &segment.cwd).unwrap_or_default();
    let needle = sought.filter(|it| !it.is_met_by_directory(cwd)).map_or("", Sought::needle);
    let sql = "SELECT id, timestamp FROM messages
               WHERE session_id = ? AND timestamp >= ? AND role = 'assistant' AND tool_calls LIKE ?";
    let mut found = Vec::new();
    for segment in chain.segments() {
        let part = if segment.is_only_kept() { Part::Kept } else { Part::Store };
        let candidate = |row: &rusqlite::Row| Candidate {
            part,
            id: row.integer(0).unwrap_or(0),
            session: segment.id.clone(),
            at: row.time(1),
        };
        let mut own = sessions.rows_of(segment).all(
            sql,
            (&segment.id, since.unwrap_or(f64::MIN), format!("%{needle}%")),
            candidate,
        )?;
        own.sort_by_key(|it| it.id);
        found.extend(own);
    }
    Ok(found)
}

/// Goes through the table in its own order, which is several times quicker than session by session.
fn all_candidates(reader: &Reader, sought: &Sought, progress: OnProgress) -> Result<Vec<Candidate>> {
    let pattern =
        regex::bytes::RegexBuilder::new(sought.needle()).case_insensitive(true).unicode(false).build().ok();
    let (only_kept, mut found) = (reader.read(|db| db.only_kept())?, Vec::new());
    for (part, reader) in [(Part::Store, reader.without_kept()), (Part::Kept, reader.kept())] {
        if part == Part::Kept && only_kept.is_empty() {
            continue;
        }
        let by_directory = reader.read(|db| sessions_by_directory(db, sought))?;
        let sql = "SELECT id, session_id, tool_calls, timestamp FROM messages
                   WHERE id BETWEEN ? AND ? AND role = 'assistant' AND octet_length(tool_calls) > 2";
        let read_piece = |db: &ReadTransaction, ids: &[i64; 2]| {
            db.all(sql, *ids, |row| {
                let session = row.str(1).filter(|id| part == Part::Store || only_kept.contains(&**id))?;
                let has_needle =
                    pattern.as_ref().is_none_or(|it| it.is_match(row.cell(2).as_bytes().unwrap_or_default()));
                (has_needle || by_directory.contains(&*session)).then(|| {
                    Some(Candidate {
                        part,
                        id: row.integer(0)?,
                        session: session.into_owned(),
                        at: row.time(3),
                    })
                })?
            })
        };
        let Some((first, last)) = reader.read(message_ids::range)? else { continue };
        let mut next = Some(first);
        while let Some(from) = next {
            progress(Progress::of("looking through tool calls", from.abs_diff(first), last.abs_diff(first)));
            let (batch, rest) = reader.read(|db| {
                let (pieces, rest) = db.pieces_of_messages(from, last, PIECES, IDS_PER_PIECE)?;
                Ok((db.map_pieces(&pieces, 3, read_piece)?, rest))
            })?;
            found.extend(batch.into_iter().flatten().flatten());
            next = rest;
        }
    }
    Ok(found)
}

fn sessions_by_directory(db: &ReadTransaction, sought: &Sought) -> Result<HashSet<String>> {
    if !matches!(sought, Sought::Files(Some(_)) | Sought::Edits(Some(_))) || !db.schema.sessions.has("cwd") {
        return Ok(HashSet::new());
    }
    let sql = "SELECT id, cwd FROM sessions WHERE cwd LIKE ?";
    let ids = db.all(sql, [format!("%{}%", sought.needle())], |row| {
        row.text(0).filter(|_| sought.is_met_by_directory(&row.str(1).unwrap_or_default()))
    })?;
    Ok(ids.into_iter().flatten().collect())
}

/// A conversation whose calls are being read, with what is read once for all of them.
struct Owner {
    chain: Chain,
    /// A branch starts with copies of its parent's calls, which were not run again.
    takes_inherited: bool,
    copies: Option<HashSet<i64>>,
    ids: HashMap<String, Vec<i64>>,
}

impl Owner {
    fn new(chain: Chain, takes_inherited: bool) -> Self {
        Self { chain, takes_inherited, copies: None, ids: HashMap::new() }
    }

    fn admitted(
        sessions: &Sessions,
        id: &str,
        filter: &Filter,
        takes_inherited: bool,
    ) -> Result<Option<(Self, Option<Conversation>)>> {
        let Some(chain) = sessions.chain_by_id(id)? else { return Ok(None) };
        Ok(sessions.admits_even_unlisted(filter, &chain)?.then(|| (Self::new(chain, takes_inherited), None)))
    }

    fn uses(&mut self, sessions: &Sessions, candidate: &Candidate) -> Result<Vec<ToolUse>> {
        let (db, root) = (sessions.db.part(candidate.part)?, self.chain.root());
        if self.chain.kinship == Kinship::Branch && !self.takes_inherited && candidate.at < root.started_at {
            return Ok(Vec::new());
        }
        if self.copies.is_none() {
            let ids = self.chain.ids();
            self.copies = Some(if transcript::was_compressed(sessions.db, &ids)? {
                transcript::copies(sessions.db, &ids)?
            } else {
                HashSet::new()
            });
        }
        let sql = "SELECT tool_calls FROM messages WHERE id = ?";
        let mut calls = db
            .first(sql, [candidate.id], |row| content::tool_calls(&row.str(0).unwrap_or_default()))?
            .unwrap_or_default();
        calls.retain(|call| call.command().is_some() || call.files().is_some());
        if calls.is_empty() || self.copies.as_ref().is_some_and(|copies| copies.contains(&candidate.id)) {
            return Ok(Vec::new());
        }
        let mut results = self.results_after(db, candidate)?;
        let cwd = self
            .chain
            .segments()
            .iter()
            .find(|it| it.id == candidate.session)
            .and_then(|it| it.cwd.as_deref());
        let cwd = cwd.or(self.chain.newest(|segment| &segment.cwd));
        let uses = calls.iter().flat_map(|call| {
            let result = results
                .iter()
                .position(|(id, _)| *id == call.id)
                .map(|at| ToolResult::of(&results.remove(at).1));
            uses_of(call, result, cwd)
        });
        Ok(uses
            .map(|what| ToolUse {
                what,
                session_id: candidate.session.clone(),
                message_id: candidate.id,
                timestamp: candidate.at,
            })
            .collect())
    }

    /// Each with the id of its call.
    fn results_after(
        &mut self,
        db: &ReadTransaction,
        call: &Candidate,
    ) -> Result<Vec<(Option<String>, String)>> {
        if !self.ids.contains_key(&call.session) {
            self.ids.insert(call.session.clone(), message_ids::of_session(db, &call.session)?);
        }
        let (ids, mut results) = (&self.ids[&call.session], Vec::new());
        for id in ids[ids.partition_point(|id| *id <= call.id)..].iter().take(MOST_RESULTS) {
            let sql = "SELECT tool_call_id, content FROM messages WHERE id = ? AND role = 'tool'";
            let Some(result) =
                db.first(sql, [id], |row| (row.name(0), content::decode(row.text(1).unwrap_or_default()).0))?
            else {
                break;
            };
            results.push(result);
        }
        Ok(results)
    }
}

/// A read or an edit that failed did not touch its file.
fn uses_of(call: &ToolCall, result: Option<ToolResult>, cwd: Option<&str>) -> Vec<Use> {
    let result = result.unwrap_or_default();
    if let Some(command) = call.command() {
        return vec![Use::Command { command, exit_code: result.exit_code }];
    }
    let Some((action, named)) = call.files().filter(|_| result.failure.is_none()) else { return Vec::new() };
    // Hermes knows the directory that the agent had changed to.
    let paths = if result.changed.len() == named.len() { result.changed } else { named };
    paths.iter().map(|path| Use::File { path: resolved(path, cwd), action }).collect()
}

fn resolved(path: &str, cwd: Option<&str>) -> String {
    let whole = Path::new(cwd.filter(|_| !path.starts_with('~')).unwrap_or_default()).join(path);
    let plain = whole.components().fold(PathBuf::new(), |mut plain, step| {
        match step {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            step => plain.push(step),
        }
        plain
    });
    plain.to_string_lossy().into_owned()
}
