//! Which sessions an export takes, and how they are grouped.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{ExportRequest, Format};
use crate::action::cleanup::Plan;
use crate::model::{Chain, Filter};
use crate::query::{Delegates, ListRequest, Naming, Sessions, resolve, selection};
use crate::store::{Cells, Part, ReadTransaction, Reader};
use crate::{Error, Result, query};

/// Which sessions to export.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Selection {
    /// Open, archived and unlisted sessions too, the latest first.
    Everything,
    /// The conversation that was active last.
    Latest,
    /// Ids, titles or id prefixes.
    Named(Vec<String>),
    /// The oldest first.
    Filtered(Box<Filter>),
}

/// Sessions that are read as one: a conversation, or one segment of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Document {
    /// The last of `sessions`.
    pub id: String,
    pub sessions: Vec<String>,
}

/// What an export would hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Chosen {
    pub documents: Vec<Document>,
    /// A warning for each name that took only one segment of its conversation.
    pub left_out: Vec<Error>,
}

/// What [`export`](super::export) would write.
pub fn choose(reader: &Reader, request: &ExportRequest) -> Result<Chosen> {
    if request.prompts_only && !matches!(request.format, Format::Jsonl | Format::Markdown) {
        return Err(Error::usage(format!(
            "an export of only the prompts cannot be written as {}",
            request.format.name()
        ))
        .with_hint("use the format jsonl or md"));
    }
    if request.include_inactive && !request.is_records() {
        return Err(Error::usage("only JSONL records can hold rewound and summarised messages")
            .with_hint("use the format jsonl, without --only"));
    }
    reader.read(|db| {
        let mut left_out = Vec::new();
        let mut groups = groups(db, request, &mut left_out)?;
        let is_whole = request.join_segments || matches!(request.selection, Selection::Filtered(_));
        if (request.with_subagents || request.is_records() && is_whole)
            && request.selection != Selection::Everything
        {
            // Records are for keeping, so they take all that a delete would.
            let (delegates, sessions) = (Delegates::find(db)?, Sessions::new(db));
            let mut families = Vec::new();
            for group in groups {
                let subagents = delegates.of(&sessions, &group)?;
                families.push(group);
                families.extend(subagents.iter().map(Chain::ids));
            }
            groups = families;
        }
        if request.is_one_per_file() && !request.join_segments {
            groups = groups.into_iter().flatten().map(|id| vec![id]).collect();
        }
        let mut seen = HashSet::new();
        let documents = groups.into_iter().filter_map(|mut sessions| {
            sessions.retain(|id| seen.insert(id.clone()));
            Some(Document { id: sessions.last()?.clone(), sessions })
        });
        Ok(Chosen { documents: documents.collect(), left_out })
    })
}

/// For a transcript that is to take the place of its conversation: fails unless it would have all that `plan`
/// removes.
pub fn check_covers(reader: &Reader, request: &ExportRequest, plan: &Plan) -> Result<()> {
    let written: HashSet<_> =
        choose(reader, request)?.documents.into_iter().flat_map(|it| it.sessions).collect();
    reader.read(|db| {
        for id in plan.doomed.iter().flat_map(|target| &target.sessions) {
            let db = db.holding(id)?;
            let (live, compacted) = (db.schema.live(), db.schema.messages.select("compacted"));
            let rewound = format!("SELECT count(*) FROM messages WHERE session_id = ? AND NOT ({live}) AND NOT ifnull({compacted}, 0)");
            let cause = match db.first(&rewound, [id], |row| row.count(0))? {
                _ if !written.contains(id) => format!("the session {id} would not be written"),
                Some(count @ 1..) => format!("{id} has rewound messages ({count}), which a transcript leaves out"),
                _ => continue,
            };
            return Err(Error::conflict("the export would not hold all that is deleted")
                .because(cause)
                .with_hint("export it as JSONL with --lineage logical --include-inactive, then run `petasos delete`"));
        }
        Ok(())
    })
}

fn groups(
    db: &ReadTransaction,
    request: &ExportRequest,
    left_out: &mut Vec<Error>,
) -> Result<Vec<Vec<String>>> {
    let sessions = Sessions::new(db);
    let names = match &request.selection {
        Selection::Everything => return everything(&sessions, request),
        Selection::Filtered(filter) => {
            return Ok(selection::select(db, filter)?.0.iter().map(Chain::ids).collect());
        }
        Selection::Named(names) => names.clone(),
        Selection::Latest => match query::list(db, &ListRequest::default(), None, 1)?.rows.pop() {
            Some(row) => vec![row.conversation.id],
            None => {
                return Err(Error::not_found("there is no conversation to export")
                    .with_hint("name one with --session-id, or choose another profile with -p"));
            }
        },
    };
    let group = |name: &String| {
        let (chain, segment) = resolve::find(&sessions, name, Naming::Plain)?;
        let count = chain.segments().len();
        if request.join_segments || count == 1 {
            return Ok(chain.ids());
        }
        left_out.push(
            Error::usage(format!("{segment} is only one of the {count} segments of its conversation"))
                .with_hint("--lineage logical exports them all"),
        );
        Ok(vec![segment])
    };
    names.iter().map(group).collect()
}

fn everything(sessions: &Sessions, request: &ExportRequest) -> Result<Vec<Vec<String>>> {
    let (only_kept, mut rows) = (sessions.db.only_kept()?, Vec::new());
    for (part, db) in sessions.db.parts().filter(|(part, _)| *part == Part::Store || !only_kept.is_empty()) {
        let sql = format!(
            "SELECT {} AS at, started_at, id FROM sessions ORDER BY at DESC, started_at DESC, id DESC",
            super::rows::last_active(db)
        );
        let own = db.all(&sql, [], |row| (row.real(0), row.real(1), row.text(2).unwrap_or_default()))?;
        rows.extend(own.into_iter().filter(|(.., id)| part == Part::Store || only_kept.contains(id)));
    }
    if !only_kept.is_empty() {
        rows.sort_by(|one, other| other.partial_cmp(one).unwrap_or(std::cmp::Ordering::Equal));
    }
    let ids: Vec<_> = rows.into_iter().map(|(.., id)| id).collect();
    if request.is_records() {
        return Ok(ids.into_iter().map(|id| vec![id]).collect());
    }
    let rows = ids.iter().filter_map(|id| sessions.by_id(id).transpose()).collect::<Result<Vec<_>>>()?;
    Ok(sessions.distinct_chains(rows)?.iter().map(Chain::ids).collect())
}
