//! The other tables that refer to a session. They are found by their foreign keys, so that a table
//! of a later Hermes is neither lost in a cascade nor overridden.

use crate::Result;
use crate::store::kept_schema;
use crate::store::{Cells, Feature, ReadTransaction, Record, Transaction, incomplete, prompts, quote};

/// `/goal`, `/loop` and `/heartbeat` keep their state in `state_meta`, each under its name and a session's id.
/// So does our own mark on a session that is not whole.
pub(crate) const STATE_OF_SESSIONS: &str = "key IN (SELECT kind.value || ':' || id.value
    FROM json_each('[\"goal\", \"loop\", \"heartbeat\", \"petasos:partial\"]') AS kind, json_each(?1) AS id)";

pub(crate) struct Dependents(Vec<Reference>);

struct Reference {
    table: String,
    column: String,
    cascades: bool,
}

impl Dependents {
    pub(crate) fn probe(db: &ReadTransaction) -> Result<Self> {
        let sql = "SELECT t.name, k.\"from\", k.on_delete = 'CASCADE'
            FROM sqlite_master t, pragma_foreign_key_list(t.name) k
            WHERE t.type = 'table' AND t.rootpage AND k.\"table\" = 'sessions' AND t.name NOT IN ('sessions', 'messages')";
        let references = db.all(sql, [], |row| Reference {
            table: row.text(0).unwrap_or_default(),
            column: row.text(1).unwrap_or_default(),
            cascades: row.flag(2),
        });
        references.map(Self)
    }

    /// For a copy to another store, which has no use for the kept store's own notes.
    pub(crate) fn for_another_store(db: &ReadTransaction) -> Result<Self> {
        let mut all = Self::probe(db)?;
        all.0.retain(|it| it.table != kept_schema::COPIES);
        Ok(all)
    }

    /// Each table whose rows go with a session, and the column that names the session.
    pub(crate) fn owned_tables(&self) -> Vec<(String, String)> {
        let mut tables: Vec<_> =
            self.0.iter().filter(|it| it.cascades).map(|it| (it.table.clone(), it.column.clone())).collect();
        tables.sort();
        tables.dedup_by(|next, first| next.0 == first.0);
        tables
    }

    /// Whether the session has records that only Hermes knows how to retire.
    pub(super) fn is_guarded(&self, db: &ReadTransaction, id: &str) -> Result<bool> {
        for Reference { table, column, .. } in self.0.iter().filter(|reference| !reference.cascades) {
            let sql = format!("SELECT 1 FROM {} WHERE {} = ?", quote(table), quote(column));
            if db.exists(&sql, [id])? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The rows that go with these sessions or that they need, by table.
    pub(crate) fn rows(&self, db: &ReadTransaction, ids: &[String]) -> Result<Vec<(&str, Vec<Record>)>> {
        let (ids, mut tables) = (serde_json::json!(ids).to_string(), Vec::<(&str, Vec<Record>)>::new());
        let among = "IN (SELECT value FROM json_each(?1))";
        let cascading = self.0.iter().filter(|it| it.cascades);
        let cascading = cascading.map(|it| (&*it.table, format!("{} {among}", quote(&it.column))));
        let prompts = prompts::keys(db)
            .into_iter()
            .map(|key| (prompts::TABLE, format!("hash IN (SELECT {key} FROM sessions WHERE id {among})")));
        let state = db.schema.has(Feature::Meta).then(|| ("state_meta", STATE_OF_SESSIONS.to_owned()));
        for (table, condition) in cascading.chain(prompts).chain(state) {
            let sql = format!("SELECT * FROM {} WHERE {condition}", quote(table));
            let rows = Record::all(db.connection, &sql, [&ids])?;
            match tables.iter_mut().find(|(name, _)| *name == table) {
                Some((_, earlier)) => earlier.extend(rows),
                None => tables.push((table, rows)),
            }
        }
        Ok(tables)
    }
}

/// Deletes a session that has no messages left, and the prompts that only it used.
pub(crate) fn delete_session(transaction: &Transaction, id: &str) -> Result<()> {
    if transaction.schema.has(Feature::Meta) {
        transaction.execute(
            &format!("DELETE FROM state_meta WHERE {STATE_OF_SESSIONS}"),
            [serde_json::json!([id]).to_string()],
        )?;
    }
    incomplete::clear_all(transaction, id)?;
    prompts::releasing(transaction, id, || {
        transaction
            .execute("UPDATE sessions SET parent_session_id = NULL WHERE parent_session_id = ?", [id])?;
        transaction.execute("DELETE FROM sessions WHERE id = ?", [id]).map(drop)
    })
}
