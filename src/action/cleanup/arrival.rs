//! Making a row of `sessions` fit for the store that it is about to enter, from the trash or from a file.

use crate::Result;
use crate::query::gateway_chats::RETIRED;
use crate::store::features::Feature;
use crate::store::record::{Cell, Record};
use crate::store::writer::Transaction;
use crate::store::{incomplete, prompts};

/// Each column that can hold a key, with the column for the text itself.
const KEY_AND_TEXT: [(&str, &str); 2] =
    [("system_prompt_hash", "system_prompt"), ("tool_names", "tool_names")];

/// `text_under` gives the text that came along for a key into `system_prompts`, if any did.
pub(crate) fn prepare(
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
pub(crate) fn share_prompts(transaction: &Transaction, session: &mut Record) -> Result<()> {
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
