//! From one exported object to the rows that Hermes would have stored.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::LazyLock;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::malformed;
use super::split::Span;
use crate::model::{JSON_PREFIX, Markers, content, time, title};
use crate::store::{Cell, Record, Role, Tagged, columns_with};
use crate::{Error, Result};

/// SQLite's limit. A record looks its cells up one by one, so their number must be bounded.
const MOST_KEYS: usize = 2_000;
/// Keys that an export adds, or that mean something only in the store which they came from.
const NOT_COLUMNS: [&str; 9] = [
    "messages",
    "petasos",
    "_branched_from",
    "_reset_from",
    "last_active",
    "timings",
    "segments",
    "lineage_session_ids",
    "system_prompt_hash",
];
static PLACE_IN_STORE: LazyLock<Vec<&str>> =
    LazyLock::new(|| columns_with("messages", &[Role::Address, Role::Derived]));
const ROLES: [&str; 5] = ["user", "assistant", "tool", "system", "session_meta"];
const TIMES: [&str; 3] = ["started_at", "ended_at", "timestamp"];
/// How the names of the columns end that Hermes adds up.
pub(super) const AMOUNTS: [&str; 3] = ["_count", "_tokens", "_usd"];
/// The years 2001 to 2200. As seconds they would lie 30,000 years ahead.
const MILLISECONDS: RangeInclusive<f64> = 1e12..=time::LATEST_PLAUSIBLE * 1e3;

type Object<'a> = BTreeMap<String, &'a RawValue>;
/// The keys met so far, which the records share.
type Names = HashSet<Rc<str>>;

pub(super) struct Incoming {
    pub(super) id: String,
    pub(super) parent: Option<String>,
    pub(super) started_at: f64,
    pub(super) session: Record,
    /// Its tags and note, from an export of petasos.
    pub(super) tagged: Option<Tagged>,
    /// What had to be changed to make it fit.
    pub(super) remarks: BTreeSet<&'static str>,
}

/// What is known of a record's messages once each has been checked.
#[derive(Clone, Default)]
pub(super) struct Survey {
    pub(super) count: u64,
    pub(super) live: u64,
    first_time: Option<f64>,
    remarks: BTreeSet<&'static str>,
}

impl Survey {
    pub(super) fn of(file: &File, span: &Span) -> Result<Self> {
        let mut survey = Self::default();
        let remarks = each_message(file, span, |message| {
            survey.count += 1;
            survey.live += u64::from(is_live(&message));
            survey.first_time = survey.first_time.or(seconds(message.get("timestamp")));
            Ok(())
        })?;
        Ok(Self { remarks, ..survey })
    }
}

pub(super) fn is_live(message: &Record) -> bool {
    message.integer("active") != Some(0)
}

/// Only one is in memory at a time. Returns what had to be changed in them.
fn each_message(
    file: &File,
    span: &Span,
    mut take: impl FnMut(Record) -> Result<()>,
) -> Result<BTreeSet<&'static str>> {
    let (mut items, mut names, mut remarks, mut number) =
        (span.items(file), Names::new(), BTreeSet::new(), 0);
    while let Some(piece) = items.next_piece().map_err(unreadable)? {
        number += 1;
        let bytes = piece.span.map_err(|_| not_objects())?.whole(file).map_err(unreadable)?;
        let message = object(&bytes, piece.line, &OnceCell::new()).and_then(|it| message(&it, &mut names));
        let mut message = message.map_err(|error| error.context(format!("message {number}")))?;
        remarks.extend(fix_role(&mut message).into_iter().chain(fix_numbers(&mut message)));
        take(message)?;
    }
    Ok(remarks)
}

pub(super) fn unreadable(error: std::io::Error) -> Error {
    Error::io("cannot read the file", &error)
}

fn not_objects() -> Error {
    malformed("its \"messages\" are not a list of objects")
}

/// `line` is where the bytes start in their file.
fn object<'a>(bytes: &'a [u8], line: u64, mended: &'a OnceCell<String>) -> Result<Object<'a>> {
    let text = str::from_utf8(bytes).map_err(|error| {
        malformed(format!("byte {} of it is not UTF-8", error.valid_up_to() + 1))
            .with_hint("save the file as UTF-8 and import again; nothing is imported twice")
    })?;
    let object = serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(mended.get_or_init(|| without_non_numbers(text))));
    object.map_err(|error| {
        let words = error.to_string();
        let problem = words.split(" at line ").next().unwrap_or_default();
        let at = line + error.line() as u64 - 1;
        malformed("it is not valid JSON").because(format!("{problem} at line {at}"))
    })
}

impl Incoming {
    pub(super) fn each_message(
        &self,
        file: &File,
        span: &Span,
        mut take: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        let with_place = |mut message: Record| {
            fix_time(&mut message, "timestamp", Some(self.started_at));
            message.set("session_id", Cell::text(&self.id));
            take(message)
        };
        each_message(file, span, with_place).map(drop)
    }

    /// Whether it would continue its parent, if that was compressed, and is no branch or subagent of it.
    pub(super) fn may_continue_parent(&self) -> bool {
        let config = self.session.text("model_config").unwrap_or_default();
        let markers = Markers::from_config(&config, self.parent.as_deref());
        let is_helper =
            self.session.text("source").is_some_and(|it| matches!(it.as_str(), "tool" | "subagent"));
        self.parent.is_some() && !is_helper && (markers.inherited || !markers.any())
    }

    /// All of a record but its messages. `line` is where it starts in its file.
    pub(super) fn parse(file: &File, span: &Span, line: u64, survey: &Survey) -> Result<Self> {
        let (bytes, mended) = (span.head(file).map_err(unreadable)?, OnceCell::new());
        let object = object(&bytes, line, &mended)?;
        let mut names = Names::new();
        let mut session = to_record(&object, &NOT_COLUMNS, &mut names)?;
        let (Some(id), Some(messages)) = (text_or_number(&session, "id"), object.get("messages")) else {
            return Err(malformed("it is not a session, which has an \"id\" and \"messages\"")
                .with_hint("import reads what `export --format jsonl` writes, without --only"));
        };

        if messages.get() != "null" && span.list.is_none() {
            return Err(not_objects());
        }

        let mut remarks = survey.remarks.clone();
        remarks.extend(fix_numbers(&mut session));
        let started_at = seconds(session.get("started_at")).or(survey.first_time);
        let started_at =
            started_at.ok_or_else(|| malformed("it has no time in \"started_at\" or in any message"))?;
        fix_time(&mut session, "started_at", Some(started_at));
        fix_time(&mut session, "ended_at", None);

        if let Some(given) = session.text("title") {
            let plain = title::without_controls(&given);
            if plain.is_empty() {
                session.set("title", Cell::Null);
            } else if plain != given {
                session.set("title", Cell::text(plain));
                remarks.insert("the control characters and colour codes in its title are left out");
            }
        }
        if session.text("model_config").is_some_and(|json| serde_json::from_str::<IgnoredAny>(&json).is_err())
        {
            session.set("model_config", Cell::Null);
            remarks.insert("its model_config is left out: it is not JSON, and would break Hermes' list");
        }
        if session.get("source") == &Cell::Null {
            session.set("source", Cell::text("import"));
        }
        if !object.contains_key("message_count") {
            session.set("message_count", Cell::Integer(survey.live as i64));
        }
        session.set("id", Cell::text(&id));
        let parent = text_or_number(&session, "parent_session_id")
            .filter(|parent| !parent.is_empty() && *parent != id);
        session.set("parent_session_id", Cell::Null);
        let tagged = object
            .get("petasos")
            .and_then(|json| serde_json::from_str::<Tagged>(json.get()).ok())
            .map(|own| Tagged { started_at: Some(started_at), ..own.cleaned() });
        Ok(Self { id, parent, started_at, session, tagged, remarks })
    }
}

fn message(object: &Object, names: &mut Names) -> Result<Record> {
    let mut record = to_record(object, &PLACE_IN_STORE, names)?;
    if record.text("role").is_none_or(|role| role.is_empty()) {
        return Err(malformed("it has no \"role\""));
    }
    if let Some(parts) =
        object.get("content").map(|json| json.get()).filter(|json| json.starts_with(['[', '{']))
    {
        record.set("content", Cell::text(format!("{JSON_PREFIX}{}", as_hermes_stores(parts))));
    }
    if record.get("active") == &Cell::Null {
        // Some upgraded stores have no default for it, and Hermes replays only rows that say 1.
        record.set("active", Cell::Integer(1));
    }
    Ok(record)
}

fn to_record(object: &Object, skipped: &[&str], names: &mut Names) -> Result<Record> {
    if object.len() > MOST_KEYS {
        return Err(malformed(format!(
            "it has {} keys, and no table has over {MOST_KEYS} columns",
            object.len()
        )));
    }
    let mut cells = Vec::with_capacity(object.len());
    for (name, json) in object.iter().filter(|(name, _)| !skipped.contains(&name.as_str())) {
        let json = json.get();
        let cell = match json.as_bytes().first() {
            Some(b'n') => Some(Cell::Null),
            Some(b't' | b'f') => Some(Cell::Integer((json == "true").into())),
            Some(b'[' | b'{') => Some(Cell::text(as_hermes_stores(json))),
            Some(b'"') => match content::parse_json(json) {
                Some(serde_json::Value::String(text)) => Some(Cell::text(text)),
                _ => None,
            },
            _ => json.parse().map(Cell::Integer).or_else(|_| json.parse().map(Cell::Real)).ok(),
        };
        let cell = cell.ok_or_else(|| malformed(format!("the value of {name:?} cannot be read")))?;
        let name = names.get(name.as_str()).cloned().unwrap_or_else(|| name.as_str().into());
        names.insert(name.clone());
        cells.push((name, cell));
    }
    Ok(Record::of(cells))
}

/// Valid JSON as Python writes it: on one line, spaced, and with all that is not ASCII escaped.
fn as_hermes_stores(json: &str) -> String {
    let (mut stored, mut in_string, mut escaped) = (String::with_capacity(json.len()), false, false);
    for c in json.chars() {
        match c {
            ' ' | '\t' | '\r' | '\n' if !in_string => {}
            ',' | ':' if !in_string => stored.extend([c, ' ']),
            ..='~' => stored.push(c),
            _ => c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| stored += &format!("\\u{unit:04x}")),
        }
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
    }
    stored
}

/// Python writes `NaN` and `Infinity`, which JSON lacks. They become `null`.
pub(super) fn without_non_numbers(json: &str) -> String {
    let (mut mended, mut in_string, mut escaped) = (String::with_capacity(json.len()), false, false);
    for c in json.chars() {
        mended.push(c);
        if !in_string
            && let Some(word) = ["-Infinity", "Infinity", "NaN"].iter().find(|it| mended.ends_with(**it))
        {
            mended.replace_range(mended.len() - word.len().., "null");
        }
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
    }
    mended
}

fn fix_role(message: &mut Record) -> Option<&'static str> {
    let role = message.text("role")?.trim().to_lowercase();
    if !ROLES.contains(&role.as_str()) {
        return Some("it has a message with a role that Hermes does not use, which a model may refuse");
    }
    message.set("role", Cell::text(role));
    None
}

/// Mends the numbers that Hermes would misread or fail on, and says what it did.
fn fix_numbers(record: &mut Record) -> Vec<&'static str> {
    let mend = |(name, _): (&str, _)| {
        let (cell, is_time) = (record.get(name), TIMES.contains(&name));
        let (mended, remark) = match cell {
            Cell::Null => return None,
            _ if is_time => match seconds(cell) {
                None => {
                    (Cell::Null, "a time that cannot be read is left out, or replaced by the session's start")
                }
                Some(at) if MILLISECONDS.contains(&at) => {
                    (Cell::Real(at / 1e3), "its times were taken as milliseconds")
                }
                Some(_) => return None,
            },
            _ if record.text(name)?.trim().parse::<f64>().is_ok() => return None,
            _ => (Cell::Null, "a count or cost that is not a number is left out"),
        };
        Some((name.to_owned(), mended, remark))
    };
    let is_number = |name: &str| TIMES.contains(&name) || AMOUNTS.iter().any(|ending| name.ends_with(ending));
    let changes: Vec<_> = record.cells().filter(|(name, _)| is_number(name)).filter_map(mend).collect();
    let apply = |(name, cell, remark): (String, _, _)| {
        record.set(&name, cell);
        remark
    };
    changes.into_iter().map(apply).collect()
}

fn text_or_number(record: &Record, name: &str) -> Option<String> {
    record.text(name).or_else(|| Some(record.integer(name)?.to_string()))
}

fn seconds(cell: &Cell) -> Option<f64> {
    match cell {
        Cell::Integer(number) => Some(*number as f64),
        Cell::Real(number) => Some(*number).filter(|number| number.is_finite()),
        Cell::Text(text) => time::from_stored_text(&String::from_utf8_lossy(text)),
        _ => None,
    }
}

/// Hermes computes with these cells, so each becomes a number or nothing.
fn fix_time(record: &mut Record, name: &str, otherwise: Option<f64>) {
    record.set(name, seconds(record.get(name)).or(otherwise).map_or(Cell::Null, Cell::Real));
}
