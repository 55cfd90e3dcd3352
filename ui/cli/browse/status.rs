//! `status`.

use petasos::Result;
use petasos::hermes::Program;
use petasos::service::questions;

use crate::cli::{Context, Exit, output, table};
use crate::{log, settings, wording};

pub fn run(context: &Context) -> Result<Exit> {
    context.require_one_profile()?;
    let (status, hermes) = (context.ask(questions::Status {})?, context.ask(questions::FindHermes {}));
    if context.options.json {
        let mut json = serde_json::json!(status);
        (json["hermes"], json["host"]) = (hermes_as_json(&hermes), context.source.host.clone().into());
        json["log"] = log::folder().map(|folder| folder.to_string_lossy().into_owned()).into();
        json["settings"] =
            settings::path(&context.environment).map(|path| path.to_string_lossy().into_owned()).into();
        output::json(&json)?;
    } else {
        let Context { source, environment, clock, .. } = context;
        table::print_pairs(&wording::status(&status, &hermes, source, environment, clock))?;
    }
    status.error.map_or(Ok(Exit::DONE), Err)
}

pub fn hermes_as_json(hermes: &Result<(Program, Option<String>)>) -> serde_json::Value {
    let Ok((program, version)) = hermes else { return serde_json::Value::Null };
    serde_json::json!({ "path": program.path().to_string_lossy(), "version": version })
}
