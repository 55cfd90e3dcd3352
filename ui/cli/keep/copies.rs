//! `keep`.

use petasos::action::kept::{Kept, Which};
use petasos::model::{Archived, Conversation, Filter};
use petasos::query::Naming;
use petasos::service::{Capability, Source, actions, questions};
use petasos::{Error, Result};

use crate::cli::context::Answers;
use crate::cli::filters::FilterArgs;
use crate::cli::{Context, Exit, report, rows};
use crate::{format, wording};

#[derive(clap::Args)]
pub struct KeepArgs {
    /// Ids, titles, or starts of ids [default: every conversation]
    #[arg(value_name = "SESSION")]
    names: Vec<String>,
    /// Bring these conversations back into Hermes' store instead
    #[arg(long, requires = "names")]
    restore: bool,
    /// Copy from HOST or HOST:PROFILE into the kept store here, changing nothing there
    #[arg(long, value_name = "HOST", conflicts_with = "restore")]
    from: Option<String>,
    #[command(flatten)]
    filters: FilterArgs,
    /// The runs of this cron job
    #[arg(long, value_name = "ID", help_heading = "Filters")]
    cron_job: Option<String>,
}

impl KeepArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut filter = self.filters.to_filter(context)?;
        (filter.cron_job, filter.archived) = (self.cron_job, Archived::Include);
        if filter.has_conditions() && !self.names.is_empty() {
            return Err(Error::usage("give either sessions or filters"));
        }
        if let Some(host) = &self.from {
            return pull(context, host, &self.names, filter);
        }
        let named = context
            .names(&self.names)?
            .into_iter()
            .map(|name| Ok(context.locate(&name, Naming::Plain)?.1.conversation));
        let (named, sources) = (named.collect::<Result<Vec<_>>>()?, context.sources()?);
        if self.restore {
            return restore(context, named);
        }
        let groups = sources.group(&named)?;
        let which = |source: &Source| match groups.iter().find(|(holder, _)| holder.id == source.id) {
            None if filter.has_conditions() => Which::Filtered(filter.clone().into()),
            None if named.is_empty() => Which::All,
            own => Which::Named(own.map(|(_, ids)| ids.clone()).unwrap_or_default()),
        };
        let answers = Answers::from(sources.each(Capability::Change, |source| {
            let action = actions::Keep { which: which(source) };
            if context.options.dry_run {
                context.ask_in(source, questions::PreviewKeep { action })
            } else {
                context.act_in(source, action)
            }
        })?);
        match tell(context, answers.found.iter().cloned().sum())? {
            Exit::DONE => answers.exit(),
            failed => Ok(failed),
        }
    }
}

fn tell(context: &Context, all: Kept) -> Result<Exit> {
    all.warnings.iter().skip(usize::from(all.stopped.is_none())).take(20).for_each(report::warn);
    let mut json = serde_json::json!(all);
    json["dry_run"] = context.options.dry_run.into();
    context.print(&json, wording::kept(&all, context.options.dry_run))?;
    Ok(report::exit_with(
        all.failure().map(|error| error.context("not everything was copied; run keep again to continue")),
    ))
}

fn pull(context: &Context, host: &str, names: &[String], filter: Filter) -> Result<Exit> {
    context.require_one_profile()?;
    let (place, to) = (if host.contains(':') { host.into() } else { format!("{host}:") }, &context.source);
    let from = context.waiting_for("connecting", || context.hosts.profile(&place, to, &context.cancel))?;
    let which = match context.names(names)? {
        _ if from.id == to.id => {
            return Err(Error::usage(format!("{host} is the profile that keeps the copies"))
                .with_hint("leave out --from"));
        }
        _ if filter.has_conditions() => Which::Filtered(filter.into()),
        names if names.is_empty() => Which::All,
        names => Which::Named(
            context.ask_in(&from, questions::FindAll { names })?.into_iter().map(|row| row.id).collect(),
        ),
    };
    tell(
        context,
        context.careful_call(|call| context.service.pull(&from, which, to, context.options.dry_run, call))?,
    )
}

fn restore(context: &Context, named: Vec<Conversation>) -> Result<Exit> {
    if context.options.dry_run {
        let missing = named.iter().filter(|row| row.only_kept).count() as u64;
        report::note(format!("This would bring back {}.", format::counted(missing, "conversation")));
        return rows::print(context, &named).map(|()| Exit::DONE);
    }
    let each = context
        .sources()?
        .group(&named)?
        .into_iter()
        .map(|(source, ids)| (source, actions::RestoreKept { ids }));
    let all = context
        .careful_call(|call| context.service.act_in_turn(each, |(_, done)| done.stopped.clone(), call))?;
    let (rows, done): (Vec<_>, Vec<_>) = all.done.into_iter().map(|(_, answer)| answer).unzip();
    done.iter().flat_map(|it| &it.warnings).for_each(report::warn);
    rows::print(context, &rows.concat())?;
    report::note(wording::restored_from_kept(&done));
    Ok(report::exit_with(all.stopped))
}
