//! Seeded random damage to stores of several schemas and page sizes. `PETASOS_DAMAGE_ROUNDS` raises the
//! number of rounds for each store.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use fastrand::Rng;
use petasos::Clock;
use petasos::doctor::{Doctor, Fix, Repair};
use rusqlite::Connection;
use rusqlite::types::Value as Cell;

use super::{Row, read_rows};
use crate::support::Sandbox;

const TABLES: [&str; 2] = ["sessions", "messages"];
const DELETED: [&str; 3] = ["made 1", "made 2", "made 5"];

/// Rows by row id.
type Table = BTreeMap<i64, Row>;

struct Healthy {
    bytes: Vec<u8>,
    page_size: usize,
    tables: [Table; 2],
    deleted_messages: Vec<i64>,
    /// Page numbers by owner and kind, so that rare kinds are hit as often as common ones.
    kinds: Vec<Vec<usize>>,
    /// The overflow pages of sessions, messages and the copies of their text.
    overflow: Vec<usize>,
}

fn by_rowid(rows: impl IntoIterator<Item = Row>) -> Table {
    let keyed = |mut row: Row| match row.remove("key") {
        Some(Cell::Integer(key)) => (key, row),
        other => panic!("{other:?}"),
    };
    rows.into_iter().map(keyed).collect()
}

fn read_table(db: &Connection, table: &str) -> Table {
    by_rowid(read_rows(db, &format!("SELECT rowid AS key, * FROM {table} NOT INDEXED")))
}

/// A release's store with long rows, and with deleted ones on its free pages.
fn healthy(release: &str, page_size: usize) -> Healthy {
    let (sandbox, mut random) = (Sandbox::release(release), Rng::with_seed(1));
    sandbox.sql(&format!(
        "PRAGMA journal_mode = DELETE; INSERT INTO messages_fts_trigram(messages_fts_trigram) VALUES ('rebuild');
         PRAGMA page_size = {page_size}; VACUUM; PRAGMA journal_mode = WAL"
    ));
    if page_size == 1_024 {
        sandbox.sql("PRAGMA journal_mode = DELETE");
    }
    let seed = sandbox.seed();
    for number in 0..6 {
        let id = format!("made {number}");
        seed.session(
            &id,
            1e9 + f64::from(number),
            &format!("system_prompt = '{}'", format!("rule {number} ").repeat(900)),
        );
        for turn in 0..12 {
            let text = format!("turn {number} {turn} ")
                .repeat([1, 4, 20, 700][random.usize(..4)].min(if turn < 3 { 700 } else { 20 }));
            seed.message(&id, ["user", "assistant"][turn % 2], &text, 1e9 + turn as f64 + 0.25);
        }
    }
    drop(seed);
    let ids = DELETED.join("', '");
    let deleted_messages = sandbox.column(&format!("SELECT id FROM messages WHERE session_id IN ('{ids}')"));
    sandbox.sql(&format!(
        "DELETE FROM messages WHERE session_id IN ('{ids}'); DELETE FROM sessions WHERE id IN ('{ids}')"
    ));
    let db = sandbox.db();
    let tables = TABLES.map(|table| read_table(&db, table));
    let mut kinds: HashMap<i64, String> = HashMap::new();
    for row in read_rows(
        &db,
        "SELECT pageno, iif(name IN ('sessions', 'messages', 'sqlite_schema') OR name LIKE '%content', name, iif(name LIKE '%fts%', 'search', 'other')) || ' ' || pagetype AS kind FROM dbstat",
    ) {
        let (Cell::Integer(page), Cell::Text(kind)) = (&row["pageno"], &row["kind"]) else { panic!() };
        kinds.insert(*page, kind.clone());
    }
    drop(db);
    let bytes = fs::read(sandbox.store()).unwrap();
    let mut grouped: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for page in 1..=bytes.len() / page_size {
        grouped.entry(kinds.get(&(page as i64)).map_or("free", String::as_str)).or_default().push(page);
    }
    let overflow = grouped
        .iter()
        .filter(|(kind, _)| kind.ends_with("overflow") && !kind.starts_with("search"))
        .flat_map(|(_, pages)| pages.clone())
        .collect();
    Healthy { kinds: grouped.into_values().collect(), bytes, page_size, tables, deleted_messages, overflow }
}

/// Returns the damaged bytes, what was done, and whether an overflow chain may now hold foreign bytes.
fn damage(healthy: &Healthy, random: &mut Rng) -> (Vec<u8>, Vec<String>, bool) {
    let (mut bytes, size) = (healthy.bytes.clone(), healthy.page_size);
    let (mut done, mut hit_overflow, mut length) = (Vec::new(), false, bytes.len());
    for _ in 0..random.usize(1..=3) {
        let [page, other] = [(); 2].map(|()| {
            let kind = &healthy.kinds[random.usize(..healthy.kinds.len())];
            kind[random.usize(..kind.len())]
        });
        let (start, other_start) = ((page - 1) * size, (other - 1) * size);
        hit_overflow |= healthy.overflow.contains(&page);
        let what = match random.u8(..11) {
            0..=2 => {
                bytes[start..start + size].fill(0);
                "zeroed".to_owned()
            }
            3..=4 => {
                random.fill(&mut bytes[start..start + size]);
                "random".to_owned()
            }
            5..=7 => {
                (0..size).for_each(|at| bytes.swap(start + at, other_start + at));
                hit_overflow |= healthy.overflow.contains(&other);
                format!("swapped with {other}")
            }
            8 => {
                length = random.usize(bytes.len() / 3..bytes.len());
                format!("(not this, but a cut at {length})")
            }
            _ => {
                let header = start + if page == 1 { 100 } else { 0 };
                let target = [other as u32, page as u32, 0, u32::MAX][random.usize(..4)].to_be_bytes();
                let first_cell = start
                    + usize::from(u16::from_be_bytes([bytes[header + 12], bytes[header + 13]])) % (size - 4);
                let (at, pointer) = match bytes[header] {
                    2 | 5 => (if random.bool() { header + 8 } else { first_cell }, &target[..]),
                    10 | 13 => (header + 8, &target[2..]),
                    _ => (start, &target[..]),
                };
                bytes[at..at + pointer.len()].copy_from_slice(pointer);
                format!("pointer at {} set to {pointer:?}", at - start)
            }
        };
        done.push(format!("page {page} {what}"));
    }
    bytes.truncate(length);
    (bytes, done, hit_overflow)
}

/// What plain SQLite can still read, by scans and by row id, and whether its full check passes.
fn as_sqlite_sees_it(bytes: &[u8], healthy: &Healthy, sandbox: &Sandbox) -> ([Table; 2], bool) {
    let path = sandbox.path("work/copy.db");
    fs::write(&path, bytes).unwrap();
    let db = Connection::open(path).unwrap();
    let readable = [0, 1].map(|at| {
        let mut rows = read_table(&db, TABLES[at]);
        for key in healthy.tables[at].keys().filter(|key| !rows.contains_key(key)).collect::<Vec<_>>() {
            rows.extend(by_rowid(read_rows(
                &db,
                &format!("SELECT rowid AS key, * FROM {} WHERE rowid = {key}", TABLES[at]),
            )));
        }
        rows
    });
    (
        readable,
        db.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0))
            .is_ok_and(|said| said == "ok"),
    )
}

fn compare(
    healthy: &Healthy,
    readable: &[Table; 2],
    after: &[Table; 2],
    repair: &Repair,
    hit_overflow: bool,
) -> Result<(), String> {
    let tally = &repair.tally;
    // A store whose definitions were lost comes back with the columns of the latest release.
    let same = |ours: &Row, theirs: &Row| theirs.iter().all(|(column, cell)| ours.get(column) == Some(cell));
    let listed = |ids: &[[i64; 2]], id: &i64| ids.iter().any(|[first, last]| (first..=last).contains(&id));
    for (at, table) in TABLES.iter().enumerate() {
        for (key, row) in &healthy.tables[at] {
            let kept = after[at].get(key).is_some_and(|ours| same(ours, row));
            if readable[at].get(key) == Some(row) && !kept {
                return Err(format!(
                    "{table} {key} could be read before, and is now {:?}",
                    after[at].get(key)
                ));
            }
        }
    }
    // A deleted row may stay if the damage put it back, or if the report warns that it could not tell.
    let is_excused = |session: &Cell| {
        let was_deleted = DELETED.iter().any(|id| *session == Cell::Text((*id).into()));
        let is_in = |table: &Table, column| table.values().any(|row| row.get(column) == Some(session));
        was_deleted
            && (tally.may_include_deleted || is_in(&readable[0], "id") || is_in(&readable[1], "session_id"))
    };
    let mut changed_sessions = 0;
    for row in after[0].values() {
        match healthy.tables[0].values().find(|theirs| theirs["id"] == row["id"]) {
            Some(theirs) => changed_sessions += u64::from(!same(row, theirs)),
            None if row["id"] == Cell::Text("recovered-messages".into()) || is_excused(&row["id"]) => {}
            None => return Err(format!("the session {:?} is invented", row["id"])),
        }
    }
    if changed_sessions > tally.placeholders + tally.partial_sessions && !hit_overflow {
        return Err(format!("{changed_sessions} sessions changed"));
    }
    for (id, row) in &after[1] {
        if healthy.deleted_messages.contains(id)
            && (tally.may_include_deleted || readable[1].contains_key(id))
        {
            continue;
        }
        let theirs = healthy.tables[1].get(id).ok_or(format!("message {id} is invented, or was deleted"))?;
        let text =
            |row: &Row| if let Cell::Text(text) = &row["content"] { text.clone() } else { String::new() };
        let is_right = if listed(&tally.as_text.ids, id) {
            hit_overflow || text(row) == text(theirs)
        } else if listed(&tally.partial_messages.ids, id) || hit_overflow {
            row["session_id"] == theirs["session_id"]
                && (hit_overflow || text(theirs).starts_with(&text(row)))
        } else {
            same(row, theirs)
        };
        if !is_right {
            return Err(format!("message {id} is {row:?}, and was {theirs:?}"));
        }
    }
    let missing: Vec<_> = healthy.tables[1].keys().filter(|id| !after[1].contains_key(id)).collect();
    let is_told = missing.len() as u64 == tally.lost.messages.count
        && missing.iter().all(|id| listed(&tally.lost.messages.ids, id));
    if is_told || tally.lost.may_be_more {
        Ok(())
    } else {
        Err(format!("{missing:?} are lost, and the report says {:?}", tally.lost))
    }
}

/// Returns whether it came to a salvage.
fn round(healthy: &Healthy, bytes: &[u8], hit_overflow: bool) -> Result<bool, String> {
    let sandbox = Sandbox::new();
    let (readable, passes_full_check) = as_sqlite_sees_it(bytes, healthy, &sandbox);
    fs::write(sandbox.store(), bytes).unwrap();
    let doctor = Doctor::new(sandbox.reader(), sandbox.environment(), Clock::system());
    let plan = doctor.plan(&mut |_| ()).unwrap();
    if !passes_full_check && plan.report.first_error().is_none() {
        return Err("doctor calls it sound, and SQLite does not".into());
    }
    let repair = doctor.repair(&plan, true, &mut |_| ()).map_err(|error| error.to_string())?;
    if let Some(fault) = repair.unmended() {
        return Err(format!("it is still damaged: {fault:?}"));
    }
    let db = sandbox.db();
    compare(healthy, &readable, &TABLES.map(|table| read_table(&db, table)), &repair, hit_overflow)?;
    Ok(repair.steps.contains(&Fix::Salvage))
}

/// `hard_seeds` are those that longer runs have failed on.
fn survives(release: &str, page_size: usize, hard_seeds: &[u64]) {
    let rounds = std::env::var("PETASOS_DAMAGE_ROUNDS").map_or(12, |rounds| rounds.parse().unwrap());
    let (healthy, mut salvages) = (healthy(release, page_size), 0);
    let failures: Vec<_> = (0..rounds)
        .chain(hard_seeds.iter().copied())
        .filter_map(|seed| {
            let (bytes, done, hit_overflow) =
                damage(&healthy, &mut Rng::with_seed(seed * 65_537 + page_size as u64));
            let failure =
                round(&healthy, &bytes, hit_overflow).inspect(|it| salvages += u64::from(*it)).err()?;
            Some(format!("seed {seed}, {done:?}: {}", failure.chars().take(400).collect::<String>()))
        })
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(2 * salvages > rounds, "only {salvages} of {rounds} rounds did real damage");
}

#[test]
fn schema_11_with_small_pages() {
    survives("0.13.0", 512, &[309, 419, 443]);
}

#[test]
fn schema_16_with_large_pages() {
    survives("0.17.0", 65_536, &[]);
}

#[test]
fn schema_19_in_rollback_mode() {
    survives("0.18.2", 1_024, &[]);
}

#[test]
fn schema_22_with_the_usual_pages() {
    survives("0.19.0", 4_096, &[498]);
}
