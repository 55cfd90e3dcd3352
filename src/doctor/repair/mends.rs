//! The mends that SQLite can make itself, each on a private copy.

use std::fs;

use rusqlite::Connection;

use crate::doctor::checks::{cells, counters, lineage, prompts, references};
use crate::doctor::finding::Mend;
use crate::doctor::placeholders::{self, Known};
use crate::doctor::salvage::Image;
use crate::doctor::search_index;
use crate::doctor::tally::Tally;
use crate::doctor::watch::Watch;
use crate::error::OnPath;
use crate::store::location::Location;
use crate::store::snapshot;
use crate::{Home, Result};

pub(super) fn apply(
    mend: Mend,
    draft: &Location,
    home: &Home,
    tally: &mut Tally,
    watch: &Watch,
) -> Result<()> {
    let open = || snapshot::open(&draft.database, watch.cancel());
    match mend {
        Mend::RefillFromLog => {
            Image::open(draft)?.fold_log_into(&draft.database)?;
            fs::remove_file(&draft.wal).on_path("remove", &draft.wal)
        }
        Mend::DropDuplicates => search_index::edit_schema(
            &open()?,
            "DELETE FROM sqlite_master WHERE rowid NOT IN (SELECT min(rowid) FROM sqlite_master GROUP BY type, name)",
        ),
        Mend::Reindex => Ok(open()?.execute_batch("REINDEX")?),
        Mend::AddPlaceholders => in_transaction(&open()?, |store| {
            tally.placeholders += placeholders::add(store, false, |_| Ok(Known::default()))?;
            Ok(())
        }),
        Mend::DetachChildren => in_transaction(&open()?, |store| {
            let mut detach = store.prepare("UPDATE sessions SET parent_session_id = NULL WHERE rowid = ?")?;
            lineage::broken_links(store)?.into_iter().try_for_each(|rowid| Ok(detach.execute([rowid]).map(drop)?))
        }),
        Mend::WrapSettings => Ok(open()?.execute_batch(&format!(
            "UPDATE sessions SET model_config = json_object('_unreadable', CAST(model_config AS TEXT)) WHERE {}",
            cells::BAD_SETTINGS
        ))?),
        Mend::ClearPromptKeys => prompts::clear(&open()?),
        Mend::DropStrayRows => references::drop_stray_rows(&open()?),
 Mend::Recount => counters::recount(&open()?),
 Mend::RebuildSearch => search_index::rebuild(&open()?, home, watch),
        // The first two come with opening and closing the copy. The others are not made on one.
        Mend::RollBack | Mend::Checkpoint | Mend::Salvage | Mend::LeaveWal | Mend::FinishInterrupted => Ok(()),
    }
}

fn in_transaction(store: &Connection, change: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
    store.execute_batch("BEGIN")?;
    change(store)?;
    Ok(store.execute_batch("COMMIT")?)
}
