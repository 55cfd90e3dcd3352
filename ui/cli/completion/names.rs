//! The titles, ids and profiles of the home that the line is about. Any failure means that there are none.

use std::time::Duration;

use clap::{CommandFactory, FromArgMatches};
use clap_complete::engine::CompletionCandidate;
use petasos::model::{Archived, Conversation};
use petasos::query::ListRequest;
use petasos::service::{Call, questions};
use petasos::{Cancel, Environment};

use super::line::Line;
use crate::cli::Context;
use crate::cli::args::{Cli, Global};
use crate::hosts::LOCAL;
use crate::settings::Settings;
use crate::{format, text};

/// A bare Tab shows the latest. A start of a name is sought further back.
const LATEST: usize = 30;
const MOST: usize = 200;
/// The shell is frozen meanwhile.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_SEARCH: Duration = Duration::from_secs(2);

pub struct Names {
    options: Option<Global>,
    environment: Environment,
    cancel: Cancel,
}

impl Names {
    pub fn new(line: &Line, environment: &Environment, cancel: Cancel) -> Self {
        let matches = Cli::command().ignore_errors(true).try_get_matches_from(line.arguments());
        let options = matches.ok().and_then(|matches| Global::from_arg_matches(&matches).ok());
        let environment = match line.assigned("HERMES_HOME") {
            Some(home) => Environment::new(
                std::env::vars_os().chain([("HERMES_HOME".into(), home.into())]),
                environment.cwd().to_owned(),
                environment.user_home().map(Into::into),
            ),
            None => environment.clone(),
        };
        Self { options, environment, cancel }
    }

    fn context(&self, profile: Option<String>) -> Option<Context> {
        let options = Global { profile, wait: Some(LONGEST_WAIT), ..self.options.clone()? };
        // A Tab must not start ssh.
        Context::new(options, self.environment.clone(), self.cancel.clone())
            .ok()
            .filter(|it| it.choice.has_local)
    }

    pub fn hosts(&self, typed: &str) -> Vec<CompletionCandidate> {
        let names =
            Settings::hosts(&self.environment).into_iter().flatten().map(|it| it.name).chain([LOCAL.into()]);
        names.filter(|name| name.starts_with(typed)).map(CompletionCandidate::new).collect()
    }

    pub fn profiles(&self, typed: &str) -> Vec<CompletionCandidate> {
        let all = self
            .context(Some("default".into()))
            .and_then(|context| context.service.catalog().all().ok())
            .unwrap_or_default();
        all.iter()
            .filter(|it| it.name.starts_with(typed))
            .map(|it| CompletionCandidate::new(&it.name))
            .collect()
    }

    pub fn conversations(&self, typed: &str) -> Vec<CompletionCandidate> {
        let profile = self.options.as_ref().and_then(|options| options.profile.clone());
        let Some(context) = self.context(profile) else { return Vec::new() };
        let cancel = self.cancel.clone();
        std::thread::spawn(move || {
            std::thread::sleep(LONGEST_SEARCH);
            cancel.cancel();
        });
        let rows = rows_like(&context, typed).unwrap_or_default();
        let mut named: Vec<_> = rows.iter().filter_map(|row| Some((name(row, typed)?, row))).collect();

        // A shell needs all of them to start alike, so another case counts only if the typed one finds nothing.
        let exact = named.iter().find(|(name, _)| name.starts_with(typed));
        let model = exact.or(named.first()).map_or("", |(name, _)| name);
        let start: String = model.chars().take(typed.chars().count()).collect();
        named.retain(|(name, _)| name.starts_with(&start));
        let candidates = named.into_iter().map(|(name, row)| {
            let what = if name == row.id { row.label() } else { &row.source };
            let help =
                format!("{}, {}", text::cut(what, 50), format::age(row.last_active, context.clock.now()));
            CompletionCandidate::new(name).help(Some(help.into()))
        });
        candidates.collect()
    }
}

fn rows_like(context: &Context, typed: &str) -> petasos::Result<Vec<Conversation>> {
    let (sources, call) = (context.sources()?, &mut Call::new(context.cancel.clone(), drop));
    if !typed.is_empty() {
        return Ok(sources.ask(questions::StartingWith { start: typed.into(), limit: MOST }, call)?.answer);
    }
    let mut request = ListRequest::default();
    (request.fold_cron, request.filter.archived) = (true, Archived::Include);
    let listing = sources.ask(questions::List { request, limit: Some(LATEST) }, call)?.answer;
    Ok(listing.rows.into_iter().map(|row| row.conversation).collect())
}

/// The title or else the id, if it starts as typed and can stand on a command line as a plain argument.
fn name<'a>(row: &'a Conversation, typed: &str) -> Option<&'a str> {
    // Between backticks a shell takes off one level of quoting, which would set these free.
    let could_run = |name: &str| ["`", "\\", "$(", "${", "$["].iter().any(|part| name.contains(part));
    let is_usable = |name: &str| {
        !name.is_empty() && !name.starts_with(['-', '~']) && !could_run(name) && text::one_line(name) == name
    };
    let mut names = row.title.as_deref().into_iter().chain([row.id.as_str()]);
    names.find(|name| name.to_lowercase().starts_with(&typed.to_lowercase()) && is_usable(name))
}
