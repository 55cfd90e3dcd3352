//! The fixes that SQLite can make itself, each on a private copy.

use std::fs;

use rusqlite::Connection;

use crate::doctor::checks::{cells, counters, lineage, prompts, references};
use crate::doctor::salvage::Image;
use crate::doctor::{Fix, Known, Losses, Reporter, placeholders, search_index};
use crate::store::{Location, snapshot};
use crate::{Home, OnPath, Result};

pub(super) fn apply(
    fix: Fix,
    draft: &Location,
    home: &Home,
    losses: &mut Losses,
    reporter: &Reporter,
) -> Result<()> {
    let open = || snapshot::open(&draft.database, reporter.cancel());
    match fix {
        Fix::RefillFromLog => {
            Image::open(draft)?.fold_log_into(&draft.database)?;
            fs::remove_file(&draft.wal).on_path("remove", &draft.wal)
        }
        Fix::DropDuplicates => search_index::edit_schema(
            &open()?,
            "DELETE FROM sqlite_master WHERE rowid NOT IN (SELECT min(rowid) FROM sqlite_master GROUP BY type, name)",
        ),
        Fix::Reindex => Ok(open()?.execute_batch("REINDEX")?),
        Fix::AddPlaceholders => in_transaction(&open()?, |store| {
            losses.placeholders += placeholders::add(store, false, |_| Ok(Known::default()))?;
            Ok(())
        }),
        Fix::DetachChildren => in_transaction(&open()?, |store| {
            let mut detach = store.prepare("UPDATE sessions SET parent_session_id = NULL WHERE rowid = ?")?;
            lineage::broken_links(store)?.into_iter().try_for_each(|rowid| Ok(detach.execute([rowid]).map(drop)?))
        }),
        Fix::WrapSettings => Ok(open()?.execute_batch(&format!(
            "UPDATE sessions SET model_config = json_object('_unreadable', CAST(model_config AS TEXT)) WHERE {}",
            cells::BAD_SETTINGS
        ))?),
        Fix::ClearPromptKeys => prompts::clear(&open()?),
        Fix::DropStrayRows => references::drop_stray_rows(&open()?),
        Fix::Recount => counters::recount(&open()?),
        Fix::RebuildSearch => search_index::rebuild(&open()?, home, reporter),
        // The first two come with opening and closing the copy. The others are not made on one.
        Fix::RollBack | Fix::Checkpoint | Fix::Salvage | Fix::LeaveWal | Fix::FinishInterrupted | Fix::MendKeptStore => Ok(()),
    }
}

fn in_transaction(store: &Connection, change: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
    store.execute_batch("BEGIN")?;
    change(store)?;
    Ok(store.execute_batch("COMMIT")?)
}
