//! Putting a row of `sessions` into a store, from the trash, from a file or from another profile.

use std::collections::BTreeSet;

use rusqlite::types::ValueRef;

use super::KEY;
use crate::query::RETIRED;
use crate::store::{
    Annotations, Cell, Feature, Record, TableShape, TitlesTried, Transaction, incomplete, prompts, record,
};
use crate::{Error, Home, Result};

/// Each column that can hold a key, with the column for the text itself.
const KEY_AND_TEXT: [(&str, &str); 2] =
    [("system_prompt_hash", "system_prompt"), ("tool_names", "tool_names")];

/// Where sessions come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Trash,
    File,
    OtherProfile,
    KeptStore,
}

/// What is left to do or to tell once the sessions of one transaction are in.
#[derive(Default)]
pub(crate) struct Arrivals {
    /// What the store has no place for.
    pub(crate) misfits: BTreeSet<String>,
    pub(crate) annotations: Annotations,
}

impl Arrivals {
    /// Notes the cells of a message that the store has no column for. Without `active`, every message is live anyway.
    pub(crate) fn note_misfits(&mut self, shape: &TableShape, message: &Record) {
        self.misfits.extend(shape.misfits(message).filter(|name| *name != "active").map(Into::into));
    }

    /// Returns a warning if it got another title. `text_under` gives the text that came along for a key into
    /// `system_prompts`, if any did.
    pub(crate) fn insert(
        &mut self,
        transaction: &Transaction,
        shape: &TableShape,
        origin: Origin,
        mut session: Record,
        titles: &mut TitlesTried,
        text_under: impl Fn(&Cell) -> Option<Cell>,
    ) -> Result<Option<Error>> {
        let (mark, came) = match origin {
            Origin::Trash | Origin::KeptStore => ("restored", "came back"),
            Origin::File | Origin::OtherProfile => ("imported", "is imported"),
        };
        let renamed =
            if transaction.home.is_kept() { None } else { session.free_title(transaction, mark, titles)? };
        prepare(transaction, &mut session, text_under)?;
        if origin != Origin::Trash {
            share_prompts(transaction, &mut session)?;
            give_to_profile(transaction.home, origin, &mut session);
        }
        let (mut cells, rowid) = (shape.fit(&session), session.get(KEY).value());
        let is_taken = || transaction.exists("SELECT 1 FROM sessions WHERE rowid = ?", [rowid]);
        if origin == Origin::Trash && rowid != ValueRef::Null && !is_taken()? {
            cells.push(("rowid", rowid));
        }
        record::insert(transaction.connection, "INSERT", "sessions", &cells)?;
        for name in shape.misfits(&session) {
            match name {
                "pinned" => self.annotations.pinned.extend(session.text("id")),
                _ => drop(self.misfits.insert(name.to_owned())),
            }
        }
        let warning = |(old, new)| Error::conflict(format!("“{old}” {came} as “{new}”"));
        Ok(renamed.map(|titles| warning(titles).because("another session has its title")))
    }
}

fn give_to_profile(home: &Home, origin: Origin, session: &mut Record) {
    // Hermes' dashboard does not show a session that names another profile as its owner.
    if session.get("profile_name") != &Cell::Null && home.is_reached_by_profile() {
        session.set("profile_name", Cell::text(home.profile()));
    }
    let key = session.text("session_key").filter(|_| origin != Origin::File);
    if let Some(key) = key.and_then(|key| routing_key(home, &key)) {
        session.set("session_key", Cell::text(key));
    }
}

/// The gateway routes by a key that reads `agent:PROFILE:PLATFORM:...`. This is `key` for the profile of `home`.
pub(super) fn routing_key(home: &Home, key: &str) -> Option<String> {
    let namespace = match home.profile() {
        "default" => "main",
        "main" => "main~",
        profile => profile,
    };
    Some(format!("agent:{namespace}:{}", key.strip_prefix("agent:")?.split_once(':')?.1))
}

fn prepare(
    transaction: &Transaction,
    session: &mut Record,
    text_under: impl Fn(&Cell) -> Option<Cell>,
) -> Result<()> {
    incomplete::clear_all(transaction, &session.text("id").unwrap_or_default())?;
    if transaction.schema.has(Feature::Meta) {
        // The gateway runtime refuses a session whose id it has seen deleted, for as long as this key stays.
        transaction
            .execute("DELETE FROM state_meta WHERE key = ? || ?", (RETIRED, session.get("id").value()))?;
    }
    let shared = prompts::shared_keys(transaction)?;
    for (key, inline) in KEY_AND_TEXT {
        let stored = session.get(key).clone();
        let is_key = key != inline || session.text(key).is_some_and(|text| prompts::is_key(&text));
        if is_key && stored != Cell::Null {
            let text = text_under(&stored);
            match text.clone().filter(|_| shared.contains(&key)) {
                Some(text) => prompts::put(transaction, stored.value(), text.value())?,
                None if shared.contains(&key) && prompts::has(transaction, stored.value())? => {}
                // A key that leads nowhere would make every later write to the session fail.
                None => {
                    session.set(key, Cell::Null);
                    text.into_iter().for_each(|text| session.set(inline, text));
                }
            }
        }
    }
    Ok(())
}

/// Moves a session's own texts into `system_prompts`, where this store's Hermes keeps them.
fn share_prompts(transaction: &Transaction, session: &mut Record) -> Result<()> {
    let shared = prompts::shared_keys(transaction)?;
    for (key, inline) in KEY_AND_TEXT {
        let text = session.text(inline).filter(|text| key != inline || !prompts::is_key(text));
        if let Some(text) = text.filter(|_| shared.contains(&key)) {
            session.set(inline, Cell::Null);
            session.set(key, Cell::text(prompts::share(transaction, &text)?));
        }
    }
    Ok(())
}
