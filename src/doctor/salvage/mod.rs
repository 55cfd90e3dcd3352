//! Building a new store from the pages of a damaged one, which SQLite never sees.
//!
//! `docs/repair.md` describes the steps. Rows pass through one page at a time, and what has to be
//! remembered about them goes to a scratch database.

mod catalog;
mod finish;
#[cfg(test)]
mod fuzz;
mod gather;
mod image;
mod layout;
mod notes;
mod page;
mod record;
mod table;
mod text;
mod torn;
mod wal;
mod walk;

use std::cell::Cell;
use std::path::Path;

use rusqlite::Connection;

use super::{Losses, Reporter};
use crate::store::{AtNul, Trigram, snapshot};
use crate::{Error, Result};
use catalog::{Catalog, Entry, Sort};
use gather::{NARROWEST_MESSAGE, Need};
use notes::{Notes, Place};
use page::{FILE_HEADER_BYTES, Kind, MAGIC, Page, PageSet, be32};
use record::Record;
use table::{Filled, Table};
use text::Parts;
use walk::{Gaps, Leaf, Row};

pub(super) use self::image::{Header, Image};

struct Salvage<'a> {
    image: &'a Image,
    draft: &'a Connection,
    reporter: &'a Reporter,
    notes: Notes,
    catalog: Catalog,
    tables: Vec<Table>,
    /// One for each table.
    needs: Vec<Need>,
    /// The places of these two in `tables`.
    sessions: usize,
    messages: usize,
    free: PageSet,
    /// The leaves whose rows have all been taken.
    claimed: PageSet,
    /// The leaves with messages that are neither claimed nor free.
    stray_messages: Vec<u32>,
    /// Whether there are messages in a layout that no table at hand has.
    has_unknown_messages: bool,
    /// Whether a row was taken from a stray page with no index to confirm it.
    has_unconfirmed: Cell<bool>,
    losses: Losses,
}

/// Writes all that `image` still holds to a new store at `path`, which must not exist. `at_nul` is how to
/// index messages with images, unless the old index still tells.
pub(super) fn salvage(image: &Image, path: &Path, at_nul: AtNul, reporter: &Reporter) -> Result<Losses> {
    reporter.step("reading the definitions of the tables")?;
    let free = image.free_pages()?;
    let mut catalog = Catalog::read(image, &free, reporter.cancel())?;
    let has_no_definitions = catalog.is_empty();
    catalog.drop_unusable_tables()?;
    if catalog.is_damaged && !catalog.is_of_unknown_version(image, reporter.cancel())? {
        catalog.fill_in(image, &free, reporter.cancel())?;
    }
    let draft = snapshot::create(path, reporter.cancel())?;
    let trigram = Trigram::install(&draft)?;
    let (user_version, application_id) =
        image.header().map_or((0, 0), |it| (it.user_version, it.application_id));
    draft.execute_batch(&format!(
        "PRAGMA page_size = {}; PRAGMA cache_size = -32000; BEGIN;
         PRAGMA user_version = {user_version}; PRAGMA application_id = {application_id}",
        image.page_size()
    ))?;
    let mut tables = Vec::new();
    for entry in catalog.tables() {
        entry.create(&draft)?;
        tables.push(Table::describe(&draft, entry)?);
    }
    let place = |name| tables.iter().position(|table| table.name == name).ok_or_else(unknown_layout);
    let mut salvage = Salvage {
        image,
        draft: &draft,
        reporter,
        notes: Notes::create(&path.with_extension("notes"), reporter.cancel())?,
        needs: tables.iter().map(|_| Need::default()).collect(),
        sessions: place("sessions")?,
        messages: place("messages")?,
        claimed: PageSet::default(),
        stray_messages: Vec::new(),
        has_unknown_messages: false,
        has_unconfirmed: Cell::new(false),
        losses: Losses::default(),
        catalog,
        tables,
        free,
    };
    salvage.find_rows()?;
    if has_no_definitions
        && !draft.prepare("SELECT 1 FROM sessions UNION ALL SELECT 1 FROM messages")?.exists([])?
    {
        // Zeros hold nothing for anybody. Other bytes may be a file that somebody else can read.
        if !image.is_all_zeros()? {
            return Err(refusal("no page of it can be read as part of a Hermes store"));
        }
        salvage.losses.lost.everything = true;
    }
    salvage.losses.may_include_deleted = salvage.has_unconfirmed.get();
    salvage.count_losses()?;
    salvage.create_indexes()?;
    salvage.settle_torn_sessions()?;
    salvage.add_placeholders()?;
    salvage.carry_sequences()?;
    salvage.create_search_and_triggers(&trigram, at_nul)?;
    draft.execute_batch("COMMIT")?;
    Ok(salvage.losses)
}

impl Salvage<'_> {
    /// From the surest source to the least sure. The first to supply a row wins.
    fn find_rows(&mut self) -> Result<()> {
        self.follow_trees()?;
        self.ask_indexes()?;
        self.scan_strays()?;
        if self.has_unknown_messages && self.tables[self.messages].is_guessed() {
            return Err(unknown_layout());
        }
        self.find_copies()?;
        self.restore_torn_rows()?;
        self.restore_from_copies()
    }
}

fn unknown_layout() -> Error {
    refusal(
        "the definition of its sessions or messages is lost, and their columns are not those of a release that petasos knows",
    )
}

fn refusal(cause: &str) -> Error {
    Error::damaged("the store cannot be salvaged").because(cause)
}
