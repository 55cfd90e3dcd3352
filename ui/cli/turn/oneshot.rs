//! One turn for a script: the reply on stdout, and everything else on stderr.

use std::io::{self, IsTerminal, Read};
use std::sync::mpsc::{self, Receiver};

use clap::CommandFactory;
use petasos::service::{Call, Capability, Event, actions, questions};
use petasos::turn::{
    Approvals, DirectOptions, EngineChoice, GatewayOptions, HermesOptions, MAX_PROMPT_BYTES, Request, Target,
};
use petasos::{Error, ErrorKind, Result};

use super::stream::Stream;
use super::{Engine, TurnArgs, first_given};
use crate::cli::args::Cli;
use crate::cli::progress::Meter;
use crate::cli::{Context, Exit, output, report};
use crate::platform::signals;
use crate::settings::Settings;

pub fn run(arguments: TurnArgs, context: &Context) -> Result<Exit> {
    let request = request_of(arguments, context)?;
    if context.options.dry_run {
        return show_plan(&request, context);
    }
    // Unless it asks, a pipe gets the reply only once it is whole and saved. A person can watch it come.
    let is_watched = io::stdout().is_terminal() && !context.options.json;
    let mut stream = (request.stream || is_watched).then(|| Stream::new(context.options.json));
    let outcome = signals::with_time_to_clean_up(|| {
        // A reader that does not read must not keep the turn from seeing its deadline, so another thread prints.
        std::thread::scope(|scope| {
            let (events, to_print) = mpsc::channel();
            scope.spawn(|| print_events(to_print, is_watched.then(Meter::start), stream.as_mut()));
            let mut call = Call::new(context.cancel.clone(), move |event| drop(events.send(event)));
            context.service.act(&context.source, actions::RunTurn { request }, &mut call)
        })
    });
    let mut reply = outcome.inspect_err(|_| stream.iter_mut().for_each(|stream| drop(stream.end_text())))?;
    if context.options.json {
        // The turn's own conversation is whole, and a script takes each warning here as one about its turn.
        let standing = context.ask(questions::Warnings {})?;
        reply.warnings.extend(standing.into_iter().filter(|it| it.kind() != ErrorKind::Incomplete));
    }
    match stream {
        Some(stream) => stream.finish(&reply)?,
        None if context.options.json => output::json(&reply)?,
        None => {
            output::raw(&format!("{}{}", reply.text, if reply.text.ends_with('\n') { "" } else { "\n" }))?
        }
    }
    Ok(Exit::DONE)
}

fn print_events(events: Receiver<Event>, mut meter: Option<Meter>, mut stream: Option<&mut Stream>) {
    for event in events {
        match (event, &mut stream) {
            (Event::Progress(progress), _) => meter.iter().for_each(|meter| meter.update(progress)),
            (Event::Created(id), _) => {
                Meter::beside(meter.as_ref(), || report::note(format!("created the new session {id}")))
            }
            (Event::Warning(warning), Some(stream)) if meter.is_none() => stream.warn(&warning),
            (Event::Warning(warning), _) => Meter::beside(meter.as_ref(), || report::warn(&warning)),
            (event, Some(stream)) => {
                meter = None;
                stream.show(&event);
            }
            (_, None) => {}
        }
    }
}

fn request_of(arguments: TurnArgs, context: &Context) -> Result<Request> {
    context.require_one_profile()?;
    if arguments.timeout.is_some_and(|timeout| timeout.is_zero()) {
        return Err(Error::usage("--timeout must be more than 0").with_hint("leave it out to set no limit"));
    }
    let target = match (&arguments.resume, &arguments.continue_) {
        (Some(name), _) => Target::Resume { name: name.clone(), create: !arguments.no_create },
        (None, Some(name)) => Target::Continue(name.clone()),
        (None, None) => Target::New,
    };
    let prompt = read_prompt(arguments.oneshot.as_deref().unwrap_or_default())?;
    Request::check_prompt(&prompt)?;
    let mut request = Request::new(prompt, target, engine_of(&arguments, context)?);
    request.overrides = arguments.overlay.overrides(context)?;
    (request.model, request.provider, request.title) = (arguments.model, arguments.provider, arguments.title);
    (request.timeout, request.queue_wait) = (arguments.timeout, context.options.wait.or(arguments.timeout));
    (request.best_effort, request.usage_file) = (arguments.best_effort, arguments.usage_file);
    request.stream = arguments.stream;
    Ok(request)
}

fn engine_of(arguments: &TurnArgs, context: &Context) -> Result<EngineChoice> {
    let needs = |option, engine| {
        Error::usage(format!("{option} is for --engine {engine}"))
            .with_hint(format!("leave it out, or use --engine {engine}"))
    };
    let engine = arguments.engine.map_or_else(|| Settings::engine(&context.environment), Ok)?;
    if engine == Engine::Direct {
        let foreign =
            [("--toolsets", arguments.toolsets.is_some()), ("`--`", !arguments.hermes_args.is_empty())];
        let mut options = DirectOptions::default();
        (options.base_url, options.api_key_env) = (arguments.base_url.clone(), arguments.api_key_env.clone());
        return first_given(&foreign)
            .map_or(Ok(EngineChoice::Direct(options)), |it| Err(needs(it, "hermes")));
    }
    let foreign =
        [("--base-url", arguments.base_url.is_some()), ("--api-key-env", arguments.api_key_env.is_some())];
    if let Some(option) = first_given(&foreign) {
        return Err(needs(option, "direct"));
    }
    if engine == Engine::Gateway {
        let foreign = [
            ("--toolsets", arguments.toolsets.is_some()),
            ("--no-restore-cwd", arguments.no_restore_cwd),
            ("`--`", !arguments.hermes_args.is_empty()),
        ];
        let mut options = GatewayOptions::default();
        options.approvals = if arguments.yolo { Approvals::Allow } else { Approvals::Deny };
        return first_given(&foreign)
            .map_or(Ok(EngineChoice::Gateway(options)), |it| Err(needs(it, "hermes")));
    }
    let (program, _) = context.ask(questions::FindHermes {}).map_err(|error| {
        let hint = format!("{}; --engine direct needs no Hermes", error.hint().unwrap_or_default());
        context.source.require(Capability::Chat).err().unwrap_or(error.with_hint(hint))
    })?;
    let mut options = HermesOptions::new(program);
    (options.toolsets, options.arguments) = (arguments.toolsets.clone(), arguments.hermes_args.clone());
    (options.yolo, options.restore_cwd) = (arguments.yolo, !arguments.no_restore_cwd);
    Ok(EngineChoice::Hermes(options))
}

fn read_prompt(argument: &str) -> Result<String> {
    // After `-z $UNSET --yolo`, the next option stands where the prompt should.
    let is_option = |name| Cli::command().get_arguments().any(|option| option.get_long() == Some(name));
    if argument.strip_prefix("--").is_some_and(is_option) {
        return Err(Error::usage(format!("the prompt is missing before {argument}"))
            .with_hint("put it directly after -z, in quotes"));
    }
    if argument != "-" {
        return Ok(argument.to_owned());
    }
    if io::stdin().is_terminal() {
        report::note("reading the prompt; end it with Ctrl-D");
    }
    let mut bytes = Vec::new();
    let read = io::stdin().take(MAX_PROMPT_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|error| Error::io("cannot read the prompt from stdin", &error))?;
    Request::prompt_from(bytes)
}

fn show_plan(request: &Request, context: &Context) -> Result<Exit> {
    let plan = context.ask(questions::PlanTurn { request: request.clone() })?;
    let place = match (&plan.session_id, plan.created) {
        (Some(id), false) => id.clone(),
        (Some(id), true) => format!("the new session {id}"),
        (None, _) => "a new session".into(),
    };
    context.print(&plan, format!("would run one turn in {place}, with the {} engine", plan.engine))
}
