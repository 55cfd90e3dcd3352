//! `recover`: a sound copy of a damaged database, with the flags of `hermes sessions recover`.

use std::path::PathBuf;

use petasos::doctor::{RecoverRequest, Recovery};
use petasos::service::{actions, questions};
use petasos::{Error, Result};

use crate::cli::{Context, Exit, output, report};

use crate::wording;

#[derive(clap::Args)]
pub struct RecoverArgs {
    /// The damaged state.db, or a backup of one. It is only read
    #[arg(long, value_name = "FILE")]
    source: PathBuf,
    /// The new database, which must not exist yet
    #[arg(long, value_name = "FILE", required_unless_present = "inspect_only")]
    output: Option<PathBuf>,
    /// Print as JSON what could be saved, and write no database
    #[arg(long, conflicts_with_all = ["output", "allow_partial"])]
    inspect_only: bool,
    /// Write the new database even if some rows cannot be saved
    #[arg(long)]
    allow_partial: bool,
    /// A folder for the working copies [default: that of the output]
    #[arg(long, value_name = "DIR")]
    work_dir: Option<PathBuf>,
    /// A new file for the report in JSON [default: OUTPUT.recovery.json]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Hermes saves this many rows at a time; petasos needs no such number
    #[arg(long = "chunk-size", hide = true, value_parser = clap::value_parser!(u64).range(1..))]
    _chunk_size: Option<u64>,
}

pub fn run(context: &Context, args: RecoverArgs) -> Result<Exit> {
    let only_looks = args.inspect_only || context.options.dry_run;
    let report_file = report_file(context, &args)?;
    let mut request = RecoverRequest::new(args.source);
    request.output = args.output.filter(|_| !only_looks);
    (request.work_folder, request.allow_partial) = (args.work_dir, args.allow_partial);
    let recovery = context.act(actions::Recover { request })?;
    if context.options.json || args.inspect_only {
        output::json(&recovery)?;
    } else {
        summary(&recovery).iter().try_for_each(output::line)?;
    }
    // A report that nobody asked for must not stand in the way of another try.
    let is_wanted = recovery.output.is_some() || args.report.is_some() && !context.options.dry_run;
    if let Some(path) = report_file.filter(|_| is_wanted) {
        context.act(actions::WriteReport { text: output::to_json(&recovery, true), path: path.clone() })?;
        report::note(format!("The report is in {}", path.display()));
    }
    match &recovery.output {
        Some(path) => report::note(report::in_place(&format!(
            "The store is unchanged. To use the new database, stop Hermes and run `petasos restore {}`.",
            shell_words::quote(&path.to_string_lossy())
        ))),
        None if only_looks && (recovery.complete || args.allow_partial) => {}
        None => {
            return Err(Error::damaged("some rows are lost, or may be").with_hint(
                "no database was written; give --output FILE with --allow-partial to keep what can be saved",
            ));
        }
    }
    Ok(super::backup::exit_with_warnings(context, &recovery.warnings))
}

fn report_file(context: &Context, args: &RecoverArgs) -> Result<Option<PathBuf>> {
    let beside_output = args.output.as_ref().map(|output| output.with_added_extension("recovery.json"));
    let Some(path) = args.report.clone().or(beside_output) else { return Ok(None) };
    let path = context.environment.absolute(path);
    let is_output = args.output.as_ref().is_some_and(|output| context.environment.absolute(output) == path);
    if is_output || path.symlink_metadata().is_ok() {
        return Err(Error::usage(format!("the report would replace {}", path.display()))
            .with_hint("name a new file with --report"));
    }
    context.ask(questions::CheckOutputPath { path: path.clone() }).map(|()| Some(path))
}

fn summary(recovery: &Recovery) -> Vec<String> {
    let contents = wording::contents(recovery.sessions, recovery.messages);
    let headline = match &recovery.output {
        Some(path) => format!("Recovered {contents} into {}", path.display()),
        None => format!("A recovered database would have {contents}."),
    };
    [headline].into_iter().chain(wording::losses(&recovery.tally)).collect()
}
