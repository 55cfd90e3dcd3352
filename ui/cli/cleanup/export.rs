//! `export`, with Hermes' flags.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use petasos::export::{ExportRequest, Exported, Format, Selection};
use petasos::model::Archived;
use petasos::service::{Call, actions, questions};
use petasos::{Error, Result};
use serde_json::json;

use crate::cli::filters::{ArchivedArgs, FilterArgs};
use crate::cli::{Context, Exit, filters, output, report};
use crate::{format, text};

#[derive(Args)]
pub struct ExportArgs {
    /// A file, a folder, or - for standard output [default: the current folder for md and qmd, standard output
    /// for a trace or prompts]
    output: Option<PathBuf>,
    /// The file format [default: from OUTPUT's extension, or else jsonl]
    #[arg(long, value_parser = PossibleValuesParser::new(Format::ALL.map(Format::name)).map(|name| Format::from_name(&name).unwrap_or_default()))]
    format: Option<Format>,
    /// Only this session: an id, a title or the start of an id; repeatable
    #[arg(long, value_name = "SESSION")]
    session_id: Vec<String>,
    /// Export the sessions of a compressed conversation separately, or joined into one
    #[arg(long, value_enum, default_value = "single")]
    lineage: Lineage,
    /// Only what the user wrote, as jsonl or md
    #[arg(long, value_enum)]
    only: Option<Only>,
    /// Include rewound and summarised messages, which Hermes before 0.22 omits (jsonl)
    #[arg(long)]
    include_inactive: bool,
    /// Mask keys and passwords throughout
    #[arg(long, conflicts_with = "no_redact")]
    redact: bool,
    /// Do not mask keys and passwords in a trace
    #[arg(long)]
    no_redact: bool,
    /// Overwrite files that exist
    #[arg(long)]
    force: bool,
    /// Verify the file, then move the exported sessions to the trash (md and qmd, with --session-id and --yes)
    #[arg(long)]
    delete_after_verified: bool,
    /// Known only so that it can be refused with a reason
    #[arg(long, alias = "public", hide = true)]
    upload: bool,
    /// Open conversations are always exported
    #[arg(long = "include-open", hide = true)]
    _include_open: bool,
    #[command(flatten)]
    archived: ArchivedArgs,
    #[command(flatten)]
    filters: FilterArgs,
    /// The runs of this cron job
    #[arg(long, value_name = "ID", help_heading = "Filters")]
    cron_job: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Lineage {
    Single,
    Logical,
}

#[derive(Clone, Copy, ValueEnum)]
enum Only {
    UserPrompts,
}

pub fn export(context: &Context, args: &ExportArgs) -> Result<Exit> {
    let mut request = request(context, args)?;
    request.with_subagents = args.delete_after_verified;
    if context.options.dry_run {
        return dry_run(context, &request).map(|()| Exit::DONE);
    }
    let path = path(args, &request)?;
    let has_checksum = request.format.is_markdown() && !request.prompts_only && path.is_some();
    if args.delete_after_verified && (!has_checksum || args.session_id.is_empty() || !context.options.yes) {
        return Err(Error::usage("--delete-after-verified needs an md or qmd file, --session-id and --yes")
            .with_hint("for other formats, export first and then run `petasos delete`"));
    }
    let Some(path) = path else { return to_stdout(context, request) };
    let (exported, removal) = match args.delete_after_verified {
        true => context.act(actions::ExportAndDelete { request: request.clone(), path: path.into() })?,
        false => (
            context.ask_carefully(questions::Export { request: request.clone(), path: Some(path.into()) })?,
            None,
        ),
    };
    super::warn_of(&exported.warnings);
    let mut json = json!(exported);
    if !context.options.json {
        tell(&exported, &request, path)?;
    }
    if let Some(Ok(removal)) = &removal {
        super::warn_of(&removal.warnings);
        json["deleted"] = json!(removal);
        if !context.options.json {
            super::remove::tell(removal)?;
        }
    }
    if context.options.json {
        output::json(&json)?;
    }
    Ok(super::exit_after(removal.map_or(exported.stopped, |it| it.map_or_else(Some, |it| it.stopped))))
}

fn to_stdout(context: &Context, request: ExportRequest) -> Result<Exit> {
    if context.options.json {
        return Err(Error::usage("--json and the export would share standard output")
            .with_hint("name a file, or leave out --json"));
    }
    let is_file = std::fs::metadata("/dev/stdout").is_ok_and(|it| it.is_file());
    let mut stdout = Stdout { is_terminal: io::stdout().is_terminal(), has_begun: false, failure: None };
    let export = |call: &mut Call| {
        let call = &mut Call { output: Some(&mut stdout), ..Call::new(call.cancel.clone(), &mut call.tell) };
        context.source.ask(questions::Export { request, path: None }, call)
    };
    // Whatever reads a pipe may be drawing on the terminal.
    let outcome = if is_file { context.call(export) } else { context.call_without_meter(export) };
    let exported = outcome.map_err(|error| match stdout.failure {
        Some(failure) => failure,
        None if stdout.has_begun => error.context("the export is incomplete"),
        None => error,
    })?;
    super::warn_of(&exported.warnings);
    Ok(super::exit_after(exported.stopped))
}

fn request(context: &Context, args: &ExportArgs) -> Result<ExportRequest> {
    if args.upload {
        return Err(Error::usage("petasos uploads nothing")
            .with_hint("write the trace to a file, or upload with Hermes"));
    }
    let format = args.format.or_else(|| Format::from_path(args.output.as_deref()?)).unwrap_or_default();
    let mut filter = args.filters.to_filter(context)?;
    filter.cron_job.clone_from(&args.cron_job);
    filter.archived = args.archived.choice(Archived::Include);
    let is_filtered = filter.has_conditions() || filter.archived == Archived::Only;
    let selection = match (args.session_id.is_empty(), is_filtered) {
        (false, true) => {
            return Err(Error::usage("--session-id and filters each choose what to export")
                .with_hint("give only one of them"));
        }
        (false, false) => Selection::Named(context.names(&args.session_id)?),
        (true, true) => Selection::Filtered(filter.into()),
        (true, false) if format == Format::Trace => Selection::Latest,
        (true, false) if format.is_markdown() && args.only.is_none() => {
            return Err(Error::usage(
                "Markdown is written as one file for each session, and none was chosen",
            )
            .with_hint("give --session-id, or a filter such as --newer-than 30"));
        }
        (true, false) => Selection::Everything,
    };
    let mut request = ExportRequest::new(selection, format);
    request.redact = args.redact || request.redact && !args.no_redact;
    request.join_segments = args.lineage == Lineage::Logical;
    (request.prompts_only, request.include_inactive) = (args.only.is_some(), args.include_inactive);
    request.overwrite = args.force;
    Ok(request)
}

/// `None` is standard output.
fn path<'a>(args: &'a ExportArgs, request: &ExportRequest) -> Result<Option<&'a Path>> {
    match args.output.as_deref() {
        Some(path) => Ok(Some(path).filter(|path| path.as_os_str() != "-")),
        None if request.prompts_only || request.format == Format::Trace => Ok(None),
        None if request.format.is_markdown() => Ok(Some(Path::new("."))),
        None => {
            Err(Error::usage("no output file was given").with_hint("name a file, or - for standard output"))
        }
    }
}

fn dry_run(context: &Context, request: &ExportRequest) -> Result<()> {
    let chosen = context.ask(questions::PlanExport { request: request.clone() })?;
    super::warn_of(&chosen.left_out);
    let ids: Vec<_> = chosen.documents.iter().flat_map(|document| &document.sessions).collect();
    let filter = match &request.selection {
        Selection::Filtered(filter) => Some(&**filter),
        _ => None,
    };
    if context.options.json {
        let rule = filter.map(filters::rule_as_json);
        return output::json(
            &json!({"dry_run": true, "sessions": ids.len(), "session_ids": ids, "rule": rule}),
        );
    }
    filter.inspect(|filter| filters::note_rule(context, filter));
    output::raw(&ids.iter().map(|id| text::one_line(id) + "\n").collect::<String>())?;
    report::note(format!("This would export {}.", format::counted(ids.len() as u64, "session")));
    Ok(())
}

fn tell(exported: &Exported, request: &ExportRequest, path: &Path) -> Result<()> {
    let place = match exported.files.as_slice() {
        [only] => only.display().to_string(),
        // With `/dev/stdout` for a file, this line would land in the export.
        [] if path.exists() && !path.is_dir() => return Ok(()),
        all => format!("{} in {}", format::counted(all.len() as u64, "file"), path.display()),
    };
    let messages =
        format::counted(exported.messages, if request.prompts_only { "prompt" } else { "message" });
    output::line(format!(
        "Exported {} with {messages} to {place}.",
        format::counted(exported.sessions, "session")
    ))
}

/// Standard output: exact for a pipe, and harmless for a terminal.
struct Stdout {
    is_terminal: bool,
    has_begun: bool,
    failure: Option<Error>,
}

impl Write for Stdout {
    /// An export hands over whole characters, and this takes all of them.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.has_begun = true;
        let mut out = io::stdout().lock();
        let written = match self.is_terminal {
            true => out.write_all(text::harmless(&String::from_utf8_lossy(bytes)).as_bytes()),
            false => out.write_all(bytes),
        };
        let flushed = written.and_then(|()| out.flush());
        flushed.map(|()| bytes.len()).inspect_err(|error| self.failure = Some(output::failure(error)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
