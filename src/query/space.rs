//! What takes the disk space in a home.

use std::collections::HashMap;
use std::fs;
use std::ops::AddAssign;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::index_saving::index_saving;
use super::{Sessions, jobs};
use crate::model::{Filter, Kinship, id};
use crate::store::{Cells, ReadTransaction, Reader, TRIGRAMS, WORDS, location, quote};
use crate::{OnProgress, Progress, Result};

/// Messages measured in one read.
const BATCH: u64 = 50_000;
/// What a row costs beyond its text: its numbers, its entries in plain indexes, and slack in its page.
const ROW_OVERHEAD: u64 = 200;
/// The length of a number is found only by writing it out, so these columns of a message count as a fixed size.
const NUMBERS: [&str; 7] =
    ["id", "timestamp", "observed", "active", "compacted", "_compressed_summary", "display_order"];
const NUMBER_BYTES: u64 = 28;
/// The bytes that the terms of each search index take for a byte of text.
pub(super) const WORD_BYTES: f64 = 0.6;
pub(super) const TRIGRAM_BYTES: f64 = 2.8;
const SEARCH_INDEXES: [(&str, f64); 2] = [(WORDS, WORD_BYTES), (TRIGRAMS, TRIGRAM_BYTES)];

/// How much some sessions hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Size {
    pub sessions: u64,
    pub messages: u64,
    /// The disk space that they take in the store, with an estimate of their share of the indexes.
    pub bytes: u64,
    /// The bytes in their cells alone, which is about what a copy needs.
    pub stored_bytes: u64,
}

impl AddAssign for Size {
    fn add_assign(&mut self, more: Self) {
        self.sessions += more.sessions;
        self.messages += more.messages;
        self.bytes += more.bytes;
        self.stored_bytes += more.stored_bytes;
    }
}

/// The cleanup that a row of [`Space`] leads to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Remedy {
    /// Prune with this filter. One with no conditions stands for the default age.
    Prune(Box<Filter>),
    /// Delete the conversation with this id.
    Delete(String),
    Optimize,
}

/// A table, an index, or a search index with the tables behind it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    pub name: String,
    /// `table`, `index` or `search index`.
    #[serde(deserialize_with = "crate::wire::name")]
    pub kind: crate::wire::Name,
    pub bytes: u64,
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub remedy: Remedy,
}

/// A source, a cron job or a conversation. Subagents count with the conversation that started them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Share {
    /// The source, the job's id or the conversation's id.
    pub name: String,
    /// What lists call the conversation or the job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub conversations: u64,
    #[serde(flatten)]
    pub size: Size,
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub remedy: Remedy,
}

/// All lists have the largest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Space {
    /// `state.db`, without its WAL.
    pub bytes: u64,
    /// Unused pages inside it, which `optimize` gives back.
    pub free_bytes: u64,
    pub wal_bytes: u64,
    /// Ours, and the copies that Hermes leaves beside the store.
    pub backup_bytes: u64,
    pub trash_bytes: u64,
    /// The kept store, with its side files.
    pub kept_bytes: u64,
    /// The home's `sessions` folder.
    pub side_file_bytes: u64,
    /// About what `hermes sessions optimize-storage` would free, where it would help.
    pub optimize_storage_bytes: Option<u64>,
    pub by_table: Vec<Part>,
    pub by_source: Vec<Share>,
    pub by_cron_job: Vec<Share>,
    pub by_conversation: Vec<Share>,
}

/// Measures the home, and names its `largest` conversations. This reads the whole store.
pub fn space(reader: &Reader, largest: usize, progress: OnProgress) -> Result<Space> {
    let home = reader.home();
    let beside = fs::read_dir(home.path()).into_iter().flatten().flatten();
    let copies = beside.filter(|file| file.file_name().as_encoded_bytes().starts_with(b"state.db."));
    let mut space = Space {
        bytes: location::bytes(&home.store_path()),
        wal_bytes: reader.location().map_or(0, |store| location::bytes(&store.wal)),
        backup_bytes: copies
            .map(|copy| copy.path())
            .chain([
                home.own_path("backups"),
                home.kept().own_path("backups"),
                home.path().join("state-snapshots"),
                home.path().join("backups"),
            ])
            .map(|path| bytes_below(&path))
            .sum(),
        trash_bytes: bytes_below(&home.own_path("trash")) + bytes_below(&home.kept().own_path("trash")),
        kept_bytes: location::bytes(&home.kept().store_path()) + bytes_below(&home.kept().side_files()),
        side_file_bytes: bytes_below(&home.side_files()),
        optimize_storage_bytes: reader.read(index_saving)?,
        ..Space::default()
    };
    let (sizes, pages) = std::thread::scope(|scope| {
        let pages = scope.spawn(|| parts(reader));
        let sizes = session_sizes(reader, progress);
        progress(Progress::at("counting pages"));
        (sizes, pages.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let sizes = sizes?;
    (space.by_table, space.free_bytes) = pages?;
    let mut conversations = reader.read(|db| conversations(db, &sizes))?;
    conversations.sort_by(|one, other| (other.size.bytes, &one.id).cmp(&(one.size.bytes, &other.id)));
    space.by_source = grouped(&conversations, |it| Some(&it.source), |filter| &mut filter.source);
    space.by_cron_job =
        grouped(&conversations, |it| id::cron_job(&it.root_id), |filter| &mut filter.cron_job);
    let names = reader.read(|db| jobs::names(&Sessions::new(db)))?;
    space.by_cron_job.iter_mut().for_each(|job| job.title = names.get(&job.name).cloned());
    conversations.truncate(largest);
    for batch in conversations.chunks(1_000) {
        space.by_conversation.extend(reader.read(|db| named(db, batch))?);
    }

    Ok(space)
}

/// The bytes of a file, or of all in a folder. Links are not followed.
pub(crate) fn bytes_below(path: &Path) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => {
            fs::read_dir(path).into_iter().flatten().flatten().map(|entry| bytes_below(&entry.path())).sum()
        }
        found => found.map_or(0, |file| file.len()),
    }
}

/// The SQL and the factors by which one store's rows are measured.
pub(crate) struct Scale {
    /// The bytes in a row of `messages`.
    pub(crate) message: String,
    session: String,
    /// The bytes in all search indexes for each byte of searchable text.
    search_factor: f64,
}

impl Scale {
    const SEARCHABLE: &str = "ifnull(octet_length(content), 0) + ifnull(octet_length(tool_calls), 0)";

    pub(crate) fn of(db: &ReadTransaction) -> Self {
        let sum = |names: &mut dyn Iterator<Item = &str>| {
            names
                .map(|name| format!("ifnull(octet_length({}), 0)", quote(name)))
                .collect::<Vec<_>>()
                .join(" + ")
        };
        let present = SEARCH_INDEXES.iter().filter(|(name, _)| db.schema.has_table(name));
        let factors = present.map(|(name, terms)| match db.schema.has_table(&format!("{name}_content")) {
            true => terms + 1.0,
            // Such an index has no copy of the text, and leaves out most tool output.
            false => terms / 3.0,
        });
        Self {
            message: format!(
                "{NUMBER_BYTES} + {}",
                sum(&mut db.schema.messages.names().filter(|name| !NUMBERS.contains(name)))
            ),
            session: sum(&mut db.schema.sessions.names()),
            search_factor: factors.sum(),
        }
    }

    /// For rows of `other` that are to enter this scale's store.
    pub(crate) fn with_columns_of(self, other: &ReadTransaction) -> Self {
        Self { search_factor: self.search_factor, ..Self::of(other) }
    }

    pub(crate) fn session_size(&self, db: &ReadTransaction, id: &str) -> Result<Size> {
        let own = format!("SELECT {} FROM sessions WHERE id = ?", self.session);
        let mut size = db.first(&own, [id], |row| Self::session_row(row.count(0)))?.unwrap_or_default();
        let (message, searchable) = (&self.message, Self::SEARCHABLE);
        let sql =
            format!("SELECT count(*), sum({message}), sum({searchable}) FROM messages WHERE session_id = ?");
        size += db
            .first(&sql, [id], |row| self.message_rows(row.count(0), row.count(1), row.count(2)))?
            .unwrap_or_default();
        Ok(size)
    }

    fn session_row(stored_bytes: u64) -> Size {
        Size { sessions: 1, messages: 0, bytes: stored_bytes + ROW_OVERHEAD, stored_bytes }
    }

    fn message_rows(&self, messages: u64, stored_bytes: u64, searchable: u64) -> Size {
        let bytes = stored_bytes + messages * ROW_OVERHEAD + (searchable as f64 * self.search_factor) as u64;
        Size { sessions: 0, messages, bytes, stored_bytes }
    }
}

fn session_sizes(reader: &Reader, progress: OnProgress) -> Result<HashMap<String, Size>> {
    let (rows, total) = reader.read(|db| {
        let sql = format!("SELECT id, {} FROM sessions", Scale::of(db).session);
        let rows =
            db.all(&sql, [], |row| (row.text(0).unwrap_or_default(), Scale::session_row(row.count(1))))?;
        Ok((rows, db.count("SELECT count(*) FROM messages", [])?))
    })?;
    let mut sizes: HashMap<_, _> = rows.into_iter().collect();
    let (mut after, mut done) = (i64::MIN, 0);
    loop {
        progress(Progress::of("measuring messages", done, total));
        let rows = reader.read(|db| {
            let scale = Scale::of(db);
            let (message, searchable) = (&scale.message, Scale::SEARCHABLE);
            let sql = format!(
                "SELECT id, session_id, {message}, {searchable} FROM messages WHERE id > ? ORDER BY id LIMIT {BATCH}"
            );
            db.all(&sql, [after], |row| {
                (row.integer(0), row.text(1).unwrap_or_default(), scale.message_rows(1, row.count(2), row.count(3)))
            })
        })?;
        let Some((Some(last), ..)) = rows.last() else { return Ok(sizes) };
        (after, done) = (*last, done + rows.len() as u64);
        rows.into_iter().for_each(|(_, session, size)| *sizes.entry(session).or_default() += size);
    }
}

struct Measured {
    id: String,
    root_id: String,
    source: String,
    size: Size,
}

fn conversations(db: &ReadTransaction, sizes: &HashMap<String, Size>) -> Result<Vec<Measured>> {
    let (mut found, mut parents, mut place_of) = (Vec::new(), Vec::new(), HashMap::new());
    Sessions::new(db).scan(|_, chain| {
        let Some(chain) = chain else { return Ok(()) };
        let (root, mut size) = (chain.root(), Size::default());
        for segment in chain.segments() {
            size += sizes.get(&segment.id).copied().unwrap_or_default();
            place_of.insert(segment.id.clone(), found.len());
        }
        parents.push(root.parent_id.clone().filter(|_| chain.kinship == Kinship::Subagent));
        let (id, root_id) = (chain.tip().id.clone(), root.id.clone());
        found.push(Measured { id, root_id, source: root.source.clone(), size });
        Ok(())
    })?;
    let parent = |place: &usize| place_of.get(parents[*place].as_ref()?).copied();
    for place in 0..found.len() {
        // Subagents that are each other's parents stand for themselves.
        let top = std::iter::successors(Some(place), parent).take(100).find(|above| parent(above).is_none());
        let size = std::mem::take(&mut found[place].size);
        found[top.unwrap_or(place)].size += size;
    }
    found.retain(|conversation| conversation.size.sessions > 0);
    Ok(found)
}

fn grouped(
    conversations: &[Measured],
    key: impl Fn(&Measured) -> Option<&str>,
    condition: impl Fn(&mut Filter) -> &mut Option<String>,
) -> Vec<Share> {
    let mut groups = HashMap::<&str, (u64, Size)>::new();
    for (name, size) in conversations.iter().filter_map(|it| Some((key(it)?, it.size))) {
        let group = groups.entry(name).or_default();
        group.0 += 1;
        group.1 += size;
    }
    let shares = groups.into_iter().map(|(name, (conversations, size))| {
        let mut filter = Filter::default();
        *condition(&mut filter) = Some(name.into());
        Share { name: name.into(), title: None, conversations, size, remedy: Remedy::Prune(filter.into()) }
    });
    let mut shares: Vec<_> = shares.collect();
    shares.sort_by(|one, other| (other.size.bytes, &one.name).cmp(&(one.size.bytes, &other.name)));
    shares
}

fn named(db: &ReadTransaction, conversations: &[Measured]) -> Result<Vec<Share>> {
    let sessions = Sessions::new(db);
    let share = |Measured { id, size, .. }: &Measured| {
        let conversation =
            sessions.chain_by_id(id)?.map(|chain| sessions.conversation(&chain)).transpose()?;
        let title = Some(conversation.map(|it| it.label().to_owned()).unwrap_or_default());
        let remedy = Remedy::Delete(id.clone());
        Ok(Share { name: id.clone(), title, conversations: 1, size: *size, remedy })
    };
    conversations.iter().map(share).collect()
}

/// The pages of each table and index, counted in a read each, and the bytes in free pages.
fn parts(reader: &Reader) -> Result<(Vec<Part>, u64)> {
    let (objects, free_bytes) = reader.read(|db| {
        let sql = "SELECT name, type = 'index', rootpage FROM sqlite_master WHERE type IN ('table', 'index')";
        let objects = db.all(sql, [], |row| (row.text(0).unwrap_or_default(), row.flag(1), row.flag(2)))?;
        let free = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size";
        let free = db.count(free, [])?;
        Ok(if db.state.is_some() { (objects, free) } else { (Vec::new(), 0) })
    })?;
    let mut parts = Vec::<Part>::new();
    let searches: Vec<_> =
        objects.iter().filter(|(.., has_pages)| !has_pages).map(|(name, ..)| name).collect();
    for (name, is_index, _) in &objects {
        let sql = "SELECT pgsize FROM dbstat WHERE name = ? AND aggregate = 1";
        let bytes = reader.read(|db| db.first(sql, [name], |row| row.count(0)))?.unwrap_or(0);
        let search = searches.iter().filter(|search| name.starts_with(**search)).max_by_key(|it| it.len());
        let (name, kind, remedy) = match search {
            Some(search) => (*search, "search index", Remedy::Optimize),
            None if *is_index => (name, "index", Remedy::Optimize),
            None => (name, "table", Remedy::Prune(Box::default())),
        };
        match parts.iter_mut().find(|part| part.name == *name) {
            Some(part) => part.bytes += bytes,
            None => parts.push(Part { name: name.clone(), kind, bytes, remedy }),
        }
    }
    parts.sort_by(|one, other| (other.bytes, &one.name).cmp(&(one.bytes, &other.name)));
    Ok((parts, free_bytes))
}
