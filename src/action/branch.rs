//! Branching: a new conversation that starts with a copy of another's history.

use super::{cleanup, guard, title};
use crate::model::{Chain, Conversation, Kinship, Markers, Session, content, id, lineage};
use crate::query::{Sessions, resolve, transcript};
use crate::store::{
    Cell, Cells, Feature, ReadTransaction, Role, Transaction, Writer, columns_with, holders, incomplete,
};
use crate::{Clock, Error, Result, model};

/// Indexing runs at a few MB a second, and Hermes gives up a write after about 16 s. Each row counts
/// as 500 bytes more, for its fixed cost.
const MOST_BYTES_BESIDE_HERMES: u64 = 16 << 20;

/// One message that may be copied.
struct Row {
    id: i64,
    is_tool_result: bool,
    live: bool,
    compacted: bool,
    bytes: u64,
}

/// Branches `session` after the message `at`, or at its end. With no `title` it gets the next in its
/// parent's lineage. It is one transaction, so there is a whole branch or none.
pub fn branch(writer: &Writer, session: &str, at: Option<i64>, title: Option<&str>) -> Result<Conversation> {
    cleanup::settle(writer, &[session.to_owned()], &mut |_| ())?;
    refuse_to_stall_hermes(writer, session, at)?;
    writer.transaction(|transaction| {
        let messages = transaction.messages()?;
        let sessions = Sessions::new(transaction);
        let chain = resolve::chain(&sessions, session)?;
        guard::not_in_a_turn(transaction, &chain)?;
        let (history, title) = (history(transaction, &chain, at)?, choose_title(&sessions, &chain, title)?);

        let started_at = prepare_parent(transaction, &sessions, chain.tip())?;
        let id = insert_session(transaction, &chain, started_at, writer.clock())?;
        history.iter().try_for_each(|row| messages.copy(row.id, &id))?;
        let calls = "SELECT tool_calls FROM messages WHERE session_id = ? AND tool_calls IS NOT NULL";
        let calls = transaction
            .all(calls, [&id], |row| content::tool_calls(&row.str(0).unwrap_or_default()).len())?;
        let (message_count, call_count) = (history.len() as i64, calls.iter().sum::<usize>() as i64);
        transaction
            .update_session(&id, &[("message_count", &message_count), ("tool_call_count", &call_count)])?;

        title::set_in(transaction, &id, Some(&title))?;
        sessions.conversation(&resolve::chain(&sessions, &id)?)
    })
}

/// The title and the number of messages that [`branch`] would give, or its refusal. This changes nothing.
pub fn preview_branch(
    db: &ReadTransaction,
    session: &str,
    at: Option<i64>,
    title: Option<&str>,
) -> Result<(String, u64)> {
    let sessions = Sessions::new(db);
    let chain = resolve::chain(&sessions, session)?;
    Ok((choose_title(&sessions, &chain, title)?, history(db, &chain, at)?.len() as u64))
}

fn refuse_to_stall_hermes(writer: &Writer, session: &str, at: Option<i64>) -> Result<()> {
    let bytes: u64 = writer.reader().read(|db| {
        let chain = resolve::chain(&Sessions::new(db), session)?;
        Ok(history(db, &chain, at)?.iter().map(|row| row.bytes + 500).sum())
    })?;
    let location = writer.reader().location().filter(|_| bytes > MOST_BYTES_BESIDE_HERMES);
    match location.map(|location| holders::here(&location)).filter(|holders| !holders.is_free()) {
        Some(holders) => Err(Error::busy("this history is too long to copy while the store is in use")
            .because(format!(
                "copying {} MB in one transaction could make Hermes fail to save",
                bytes / 1_000_000
            ))
            .because(holders)
            .with_hint("stop Hermes first, or branch at an earlier message")),
        None => Ok(()),
    }
}

/// What the model had before it at `at`, or has now.
fn history(db: &ReadTransaction, chain: &Chain, at: Option<i64>) -> Result<Vec<Row>> {
    incomplete::require_whole(db, &chain.ids())?;
    let segment = at.map_or_else(|| Ok(chain.tip().id.clone()), |at| segment_holding(db, chain, at))?;
    let db = db.holding(&segment)?;
    let mut rows = rows_of(db, &segment)?;
    let target = rows.iter().find(|row| Some(row.id) == at).map(|row| (row.id, row.live, row.compacted));
    match target {
        Some((id, false, true)) => {
            rows.retain(|row| !row.live && row.compacted);
            rows.drain(..start_of_generation(db, chain, &rows, id)?);
        }
        Some((id, false, false)) => {
            return Err(no_such_message(id, "it was rewound, so it is no longer part of the history"));
        }
        _ => rows.retain(|row| row.live),
    }
    let cut = at.map_or(rows.len(), |at| rows.partition_point(|row| row.id <= at));
    // Results directly follow their call, and a provider rejects the one without the other.
    rows.truncate(cut + rows[cut..].iter().take_while(|row| row.is_tool_result).count());
    // Releases before 0.18 would resume the branch in place of a parent with no messages.
    let parent_is_empty =
        !db.schema.has(Feature::InPlaceCompaction) && rows_of(db, &chain.tip().id)?.is_empty();
    if rows.is_empty() || parent_is_empty {
        return Err(Error::conflict("there is nothing to branch")
            .because(format!("session {} has no messages", chain.tip().id))
            .with_hint("resume it and say something first"));
    }
    Ok(rows)
}

/// Where the history began that the model had at message `id`: with copies of the first turns, if Hermes kept
/// any, and then the last summary before that message.
fn start_of_generation(db: &ReadTransaction, chain: &Chain, rows: &[Row], id: i64) -> Result<usize> {
    for summary in (0..rows.partition_point(|row| row.id <= id)).rev() {
        if is_summary(db, rows[summary].id)? {
            let copies = transcript::copies(db, &chain.ids())?;
            return Ok(
                summary - rows[..summary].iter().rev().take_while(|row| copies.contains(&row.id)).count()
            );
        }
    }
    Ok(0)
}

fn rows_of(db: &ReadTransaction, segment: &str) -> Result<Vec<Row>> {
    let (live, compacted) = (db.schema.live(), db.schema.messages.select("compacted"));
    let sql = format!(
        "SELECT id, role = 'tool', {live}, {compacted},
                coalesce(octet_length(content), 0) + coalesce(octet_length(tool_calls), 0)
         FROM messages WHERE session_id = ? AND role != 'session_meta' ORDER BY id"
    );
    db.all(&sql, [segment], |row| Row {
        id: row.integer(0).unwrap_or(0),
        is_tool_result: row.flag(1),
        live: row.flag(2),
        compacted: row.flag(3),
        bytes: row.count(4),
    })
}

fn is_summary(db: &ReadTransaction, id: i64) -> Result<bool> {
    let sql = "SELECT content FROM messages WHERE id = ? AND role != 'tool'";
    Ok(db.first(sql, [id], |row| content::split_summary(&row.str(0).unwrap_or_default()).0.is_some())?
        == Some(true))
}

fn segment_holding(db: &ReadTransaction, chain: &Chain, message: i64) -> Result<String> {
    let mut owners = Vec::new();
    for (_, db) in db.parts() {
        owners.extend(
            db.first("SELECT session_id FROM messages WHERE id = ?", [message], |row| row.text(0))?.flatten(),
        );
    }
    match owners.into_iter().min_by_key(|owner| !chain.contains(owner)) {
        Some(segment) if chain.contains(&segment) => Ok(segment),
        Some(other) => Err(no_such_message(message, &format!("it belongs to session {other}"))),
        None => Err(no_such_message(message, "there is no message with that id")),
    }
}

fn no_such_message(id: i64, cause: &str) -> Error {
    Error::not_found(format!("cannot branch at message {id}"))
        .because(cause)
        .with_hint("`petasos show SESSION --json` gives the ids of its messages")
}

/// Ends the parent as `branched` where Hermes needs that, and returns when the branch may start.
///
/// Releases before 0.16 list a child only if it began after such an end. Those before 0.18 take any
/// child of a compressed session for its continuation.
fn prepare_parent(transaction: &Transaction, sessions: &Sessions, parent: &Session) -> Result<f64> {
    let schema = transaction.schema;
    if schema.has(Feature::Archives) && (schema.has(Feature::InPlaceCompaction) || !parent.was_compressed()) {
        return Ok(transaction.now);
    }
    // The end falls before the earlier branches, so that they stay listed, but after every subagent.
    let (mut end, mut last_subagent) = (parent.ended_at.unwrap_or(transaction.now), f64::MIN);
    for child in sessions.children(parent)? {
        match (lineage::evident_kinship(&child, Some(parent)), child.started_at) {
            (Some(Kinship::Branch), Some(start)) => end = end.min(start),
            (_, start) => last_subagent = last_subagent.max(start.unwrap_or(f64::MIN)),
        }
    }
    let end = end.max(last_subagent + 0.001);
    transaction.update_session(&parent.id, &[("ended_at", &end), ("end_reason", &"branched")])?;
    Ok(transaction.now.max(end))
}

fn insert_session(
    transaction: &Transaction,
    chain: &Chain,
    started_at: f64,
    clock: &Clock,
) -> Result<String> {
    let parent = chain.tip();
    let names = columns_with("sessions", &[Role::Inherited]);
    let inherited = transaction.schema.sessions.select(&names.join(" "));
    let sql = format!("SELECT model_config, {inherited} FROM sessions WHERE id = ?");
    let read = |row: &rusqlite::Row| {
        (row.text(0), (1..=names.len()).map(|column| Cell::of(row.cell(column))).collect::<Vec<_>>())
    };
    let (config, values) = transaction.first(&sql, [&parent.id], read)?.unwrap_or_default();

    let parsed = config.and_then(|config| content::parse_json(&config));
    let mut config = parsed.and_then(|config| config.as_object().cloned()).unwrap_or_default();
    config.retain(|key, _| ["max_iterations", "reasoning_config"].contains(&key.as_str()));
    config.insert(Markers::BRANCH_KEY.into(), parent.id.as_str().into());
    let config = serde_json::Value::Object(config).to_string();

    let mut id = id::fresh(clock);
    while transaction.has_session(&id)? {
        id = id::fresh(clock);
    }
    let values: Vec<_> = values.iter().map(Cell::value).collect();
    let mut cells: Vec<(&str, &dyn rusqlite::ToSql)> = vec![
        ("id", &id),
        ("source", &"cli"),
        ("parent_session_id", &parent.id),
        ("model_config", &config),
        ("started_at", &started_at),
    ];
    cells.extend(names.iter().zip(&values).map(|(name, value)| (*name, value as _)));
    transaction.insert_session(&cells)?;
    // A continuation does not always inherit these from the segment before it.
    let cwd = chain.newest(|segment| &segment.cwd);
    let repository = chain.newest(|segment| &segment.git_repo_root);
    transaction.update_session(&id, &[("cwd", &cwd), ("git_repo_root", &repository)])?;
    Ok(id)
}

fn choose_title(sessions: &Sessions, chain: &Chain, wanted: Option<&str>) -> Result<String> {
    if let Some(title) = wanted.map(model::title::clean).transpose()?.flatten() {
        return title::require_free(sessions, &title).map(|()| title);
    }
    let mut taken: Vec<_> = resolve::titles(sessions.db)?.into_iter().map(|(_, title)| title).collect();
    if let Some(title) = chain.newest(|segment| &segment.title) {
        return Ok(model::title::next_in_lineage(title, &taken));
    }
    // An untitled parent is known by how it began, and its branch is the second of that name.
    let opening = model::title::clean(&sessions.opening(chain)?.text.chars().take(60).collect::<String>())?;
    taken.extend(opening.clone());
    Ok(model::title::next_in_lineage(opening.as_deref().unwrap_or("branch"), &taken))
}
