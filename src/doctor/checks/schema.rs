//! Whether the definitions parse, and have what every Hermes release has.

use crate::doctor::search_index::is_of_unknown_version;
use crate::doctor::{CheckContext, Finding, Fix, sqlite_says};
use crate::store::{NEWEST_KNOWN_VERSION, Queries, Schema};
use crate::{Error, ErrorKind, Result};

const CHECK: &str = "schema";

/// The finding for a failure to open, if that was caused by two definitions of one name.
pub(super) fn duplicate(error: &Error) -> Option<Finding> {
    let text = sqlite_says(error);
    let (name, problem) = text.strip_prefix("malformed database schema (")?.split_once(')')?;
    problem.contains("already exists").then(|| {
        Finding::error(
            CHECK,
            format!("{name} is defined twice, so the store will not open; conversations are intact"),
        )
        .because(text)
        .fixed_by(Fix::DropDuplicates)
    })
}

pub(in crate::doctor) fn check(context: &CheckContext) -> Result<Vec<Finding>> {
    context.look(|store| {
        Ok(vec![match Schema::probe(store) {
            Ok(Some(_)) if is_of_unknown_version(store)? => {
                let version = store.count("SELECT version FROM schema_version", [])?;
                let message =
                    format!("the schema is version {version}, which is newer than any that petasos knows");
                Finding::warning(CHECK, message)
                    .because(format!(
                        "the newest that it knows is {NEWEST_KNOWN_VERSION}. It reads the store as usual, \
                         and a repair rebuilds only what the store itself defines"
                    ))
                    .with_hint("look for a newer petasos")
            }
            Ok(Some(schema)) if schema.has_table("schema_version") => Finding::ok(
                CHECK,
                format!("the schema is version {}", store.count("SELECT version FROM schema_version", [])?),
            ),
            Ok(Some(_)) => Finding::ok(CHECK, "the schema has sessions and messages"),
            Ok(None) => {
                Finding::info(CHECK, "the store has no tables yet").because("Hermes adds them when it starts")
            }
            Err(error) if error.kind() == ErrorKind::NeedsMigration => {
                Finding::error(CHECK, "the schema lacks tables or columns that Hermes 0.13 and later have")
                    .explained_by(&error)
            }
            Err(error) => return Err(error),
        }])
    })
}
