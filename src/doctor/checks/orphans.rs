//! Messages whose session is gone. No list leads to them.

use crate::Result;
use crate::doctor::{CheckContext, Finding, Fix, Reach, WITHOUT_SESSION, counted, some_of};
use crate::store::Queries;

const CHECK: &str = "orphans";

pub(in crate::doctor) fn check(context: &CheckContext) -> Result<Vec<Finding>> {
    context.reporter.step("looking for messages without a session")?;
    context.look(|store| {
        let missing = if context.reach == Reach::Quick {
            let floor = store.floor("messages", context.reach.newest_messages())?;
            &format!(
                "SELECT DISTINCT session_id FROM messages NOT INDEXED
                 WHERE id > {floor} AND NOT EXISTS (SELECT 1 FROM sessions WHERE sessions.id = session_id)"
            )
        } else {
            WITHOUT_SESSION
        };
        let sessions = store.texts(missing, [])?;
        if sessions.is_empty() {
            return Ok(vec![Finding::ok(CHECK, "no message is without its session")]);
        }
        let messages =
            store.count(&format!("SELECT count(*) FROM messages WHERE session_id IN ({missing})"), [])?;
        let verb = if messages == 1 { "has" } else { "have" };
        let finding = Finding::error(CHECK, format!("{} {verb} no session", counted(messages, "message")));
        let cause =
            format!("the messages are intact, but hidden, since these rows are gone: {}", some_of(&sessions));
        Ok(vec![finding.because(cause).fixed_by(Fix::AddPlaceholders)])
    })
}
