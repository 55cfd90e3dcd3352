//! The other tables that refer to a session. They are found by their foreign keys, so that a table
//! of a later Hermes is neither lost in a cascade nor overridden.

use super::record::Record;
use crate::Result;
use crate::store::Visit;
use crate::store::cell::Cells;
use crate::store::schema::quote;
use crate::store::writer::Transaction;

/// Where newer stores keep each distinct prompt once.
pub(super) const PROMPTS: &str = "system_prompts";
const PROMPT_KEYS: [&str; 2] = ["system_prompt_hash", "tool_names"];

pub(super) struct Dependents(Vec<Reference>);

struct Reference {
    table: String,
    column: String,
    cascades: bool,
}

impl Dependents {
    pub(super) fn probe(visit: &Visit) -> Result<Self> {
        let sql = "SELECT t.name, k.\"from\", k.on_delete = 'CASCADE'
            FROM sqlite_master t, pragma_foreign_key_list(t.name) k
            WHERE t.type = 'table' AND t.rootpage AND k.\"table\" = 'sessions' AND t.name NOT IN ('sessions', 'messages')";
        let references = visit.all(sql, [], |row| Reference {
            table: row.text(0).unwrap_or_default(),
            column: row.text(1).unwrap_or_default(),
            cascades: row.flag(2),
        });
        references.map(Self)
    }

    /// Whether the session has records that only Hermes knows how to retire.
    pub(super) fn guard(&self, visit: &Visit, id: &str) -> Result<bool> {
        for Reference { table, column, .. } in self.0.iter().filter(|reference| !reference.cascades) {
            let sql = format!("SELECT 1 FROM {} WHERE {} = ?", quote(table), quote(column));
            if visit.first(&sql, [id], |_| ())?.is_some() {
                return Ok(true);
            }
        }
        let policy = "SELECT 1 FROM state_meta WHERE key = 'gateway.local_policy.v1:' || ?";
        Ok(visit.schema.has_table("state_meta") && visit.first(policy, [id], |_| ())?.is_some())
    }

    /// The rows that go with these sessions or that they need, by table.
    pub(super) fn rows(&self, visit: &Visit, ids: &[String]) -> Result<Vec<(&str, Vec<Record>)>> {
        let (ids, mut tables) = (serde_json::json!(ids).to_string(), Vec::<(&str, Vec<Record>)>::new());
        let among = "IN (SELECT value FROM json_each(?1))";
        let cascading = self
            .0
            .iter()
            .filter(|it| it.cascades)
            .map(|it| (&*it.table, format!("{} {among}", quote(&it.column))));
        let prompts = prompt_keys(visit)
            .map(|key| (PROMPTS, format!("hash IN (SELECT {key} FROM sessions WHERE id {among})")));
        for (table, condition) in cascading.chain(prompts) {
            let sql = format!("SELECT * FROM {} WHERE {condition}", quote(table));
            let rows = Record::all(visit.connection, &sql, [&ids])?;
            match tables.iter_mut().find(|(name, _)| *name == table) {
                Some((_, earlier)) => earlier.extend(rows),
                None => tables.push((table, rows)),
            }
        }
        Ok(tables)
    }
}

/// Deletes a session that has no messages left, and the prompts that only it used.
pub(super) fn delete_session(transaction: &Transaction, id: &str) -> Result<()> {
    let mut hashes = Vec::new();
    for key in prompt_keys(transaction) {
        let sql = format!("SELECT {key} FROM sessions WHERE id = ?");
        hashes.extend(transaction.first(&sql, [id], |row| row.text(0))?.flatten());
    }
    transaction.execute("UPDATE sessions SET parent_session_id = NULL WHERE parent_session_id = ?", [id])?;
    transaction.execute("DELETE FROM sessions WHERE id = ?", [id])?;
    for hash in hashes {
        let unused = prompt_keys(transaction)
            .map(|key| format!(" AND NOT EXISTS (SELECT 1 FROM sessions WHERE {key} = ?1)"));
        transaction.execute(
            &format!("DELETE FROM {PROMPTS} WHERE hash = ?1{}", unused.collect::<String>()),
            [hash],
        )?;
    }
    Ok(())
}

fn prompt_keys(visit: &Visit) -> impl Iterator<Item = &'static str> {
    PROMPT_KEYS.into_iter().filter(|key| visit.schema.has_table(PROMPTS) && visit.schema.sessions.has(key))
}
