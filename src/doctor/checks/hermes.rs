//! The Hermes that was found. It is never run.

use crate::Result;
use crate::doctor::Finding;
use crate::hermes::Program;

const CHECK: &str = "hermes";

pub(in crate::doctor) fn check(found: &Result<Program>) -> Finding {
    match found {
        Ok(program) => {
            let version = program.version().map(|version| format!(" {version}")).unwrap_or_default();
            Finding::ok(CHECK, format!("Hermes{version} is at {}", program.path().display()))
        }
        Err(error) => Finding::info(CHECK, "conversations can be read here, but not resumed in Hermes")
            .explained_by(error),
    }
}
