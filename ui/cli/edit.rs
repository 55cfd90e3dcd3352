//! `resume`, `title`, `pin`, `archive` and `branch`: the small actions on conversations.

use clap::{Args, Subcommand};
use petasos::action::{self, Flag};
use petasos::model::{Archived, Conversation, Filter};
use petasos::query::{self, ListRequest, Naming};
use petasos::store::Reader;
use petasos::{Error, Result};

use super::context::Context;
use super::examples;
use super::filters::{self, FilterArgs};
use super::report::{self, Exit};
use super::resume::ResumeArgs;
use super::{output, progress, rows};
use crate::format;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Go back into a conversation in Hermes
    #[command(after_help = examples::RESUME)]
    Resume(ResumeArgs),
    /// Set, clear or show a conversation's title
    #[command(visible_alias = "rename", after_help = examples::TITLE)]
    Title {
        /// An id, a title, or the start of an id
        session: String,
        /// The new title
        #[arg(value_name = "WORD")]
        words: Vec<String>,
        /// Remove the title
        #[arg(long, conflicts_with = "words")]
        clear: bool,
    },
    /// Pin conversations
    #[command(after_help = examples::PIN)]
    Pin(Sessions),
    /// Unpin conversations
    #[command(after_help = examples::UNPIN)]
    Unpin(Sessions),
    /// Put conversations out of the list, by name or by filter
    #[command(after_help = examples::ARCHIVE)]
    Archive(Box<Selection>),
    /// Bring archived conversations back, by name or by filter
    #[command(after_help = examples::UNARCHIVE)]
    Unarchive(Box<Selection>),
    /// Start a new conversation from a copy of another's history
    #[command(visible_alias = "fork", after_help = examples::BRANCH)]
    Branch {
        /// An id, a title, or the start of an id
        session: String,
        /// Keep the history up to this message [default: all of it]
        #[arg(long, value_name = "MESSAGE_ID")]
        at: Option<i64>,
        /// The branch's title [default: the parent's, with the next number]
        #[arg(long)]
        title: Option<String>,
    },
}

#[derive(Args)]
pub struct Sessions {
    /// Ids, titles, or starts of ids
    #[arg(value_name = "SESSION", required = true)]
    names: Vec<String>,
}

#[derive(Args)]
pub struct Selection {
    /// Ids, titles, or starts of ids
    #[arg(value_name = "SESSION")]
    names: Vec<String>,
    /// Let a filter archive conversations that have not ended
    #[arg(long)]
    include_open: bool,
    /// Let a filter archive pinned conversations
    #[arg(long)]
    include_pinned: bool,
    #[command(flatten)]
    filters: FilterArgs,
}

/// Conversations, with the store that holds them.
type Targets = Vec<(Reader, Vec<Conversation>)>;

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Resume(args) => args.run(context),
            Self::Title { session, words, clear } => {
                title(context, &session, (clear || !words.is_empty()).then(|| words.join(" ")))
            }
            Self::Pin(it) => set_flag(context, named(context, &it.names)?, Flag::Pinned(true), None),
            Self::Unpin(it) => set_flag(context, named(context, &it.names)?, Flag::Pinned(false), None),
            Self::Archive(selection) => selection.run(context, true),
            Self::Unarchive(selection) => selection.run(context, false),
            Self::Branch { session, at, title } => branch(context, &session, at, title.as_deref()),
        }
    }
}

fn title(context: &Context, session: &str, title: Option<String>) -> Result<Exit> {
    let (reader, named) = context.locate(session, Naming::Plain)?;
    let row = named.conversation;
    let Some(title) = title else {
        return print_row(context, &row, row.title.as_deref().unwrap_or_default());
    };
    let (row, has) = if context.options.dry_run {
        (reader.visit(|visit| action::preview_title(visit, &row.id, &title))?, "would have")
    } else {
        (context.act_in(&reader, |writer| action::set_title(writer, &row.id, &title))?.0, "now has")
    };
    let title = row.title.as_ref().map_or("no title".into(), |title| format!("the title “{title}”"));
    print_row(context, &row, &format!("{} {has} {title}", row.id))
}

fn branch(context: &Context, session: &str, at: Option<i64>, title: Option<&str>) -> Result<Exit> {
    let (reader, named) = context.locate(session, Naming::Plain)?;
    let parent = named.conversation;
    let describe = |title: &str, count| {
        format!("{} into “{title}”, with {}.", rows::name(&parent), format::counted(count, "message"))
    };
    if context.options.dry_run {
        let (title, count) = reader.visit(|visit| action::preview_branch(visit, &parent.id, at, title))?;
        if context.options.json {
            output::json(
                &serde_json::json!({ "parent_id": parent.id, "title": title, "message_count": count }),
            )?;
        }
        report::note(format!("Would branch {}", describe(&title, count)));
        return Ok(Exit::DONE);
    }
    let row = context.act_in(&reader, |writer| action::branch(writer, &parent.id, at, title))?;
    report::note(format!("Branched {}", describe(row.label(), row.message_count)));
    // The id alone, for `petasos resume "$(petasos branch ...)"`.
    print_row(context, &row, &row.id)
}

fn print_row(context: &Context, row: &Conversation, plain: &str) -> Result<Exit> {
    if context.options.json { output::json(row) } else { output::line(crate::text::one_line(plain)) }
        .map(|()| Exit::DONE)
}

/// All names are resolved before anything changes, so that one mistake changes nothing.
fn named(context: &Context, names: &[String]) -> Result<Targets> {
    let mut targets = Targets::new();
    for name in names {
        let (reader, named) = context.locate(name, Naming::Plain)?;
        match targets.iter_mut().find(|(known, _)| known.home() == reader.home()) {
            Some((_, rows)) => rows.push(named.conversation),
            None => targets.push((reader, vec![named.conversation])),
        }
    }
    Ok(targets)
}

impl Selection {
    fn run(self, context: &Context, archived: bool) -> Result<Exit> {
        let flag = Flag::Archived(archived);
        let mut filter = self.filters.to_filter(context)?;
        match (self.names.is_empty(), filter.has_conditions()) {
            (false, false) => return set_flag(context, named(context, &self.names)?, flag, None),
            (true, true) => {}
            _ => {
                return Err(Error::usage("give either sessions or filters").with_hint(
                    "name conversations by id or title, or select them with a flag such as --older-than 30d",
                ));
            }
        }
        if archived {
            filter.ended_only = !self.include_open;
            filter.pinned = (!self.include_pinned).then_some(false);
        } else {
            filter.archived = Archived::Only;
        }
        let request = ListRequest::from(filter.clone());
        let answers = context
            .in_each_profile(|reader| Ok((reader.clone(), query::list_all(reader, &request, None)?)))?;
        let matches: Vec<_> = answers.found.iter().flat_map(|(_, rows)| rows.iter().cloned()).collect();
        if context.options.dry_run || !context.options.yes {
            filters::note_rule(context, &filter);
        }
        if archived {
            note_left_out(context, &filter)?;
        }
        if !matches.is_empty() && !context.options.yes && !context.options.dry_run {
            rows::preview(&matches);
            let verb = if archived { "Archive" } else { "Unarchive" };
            if !context
                .confirm(&format!("{verb} {}?", format::counted(matches.len() as u64, "conversation")))?
            {
                report::note("Nothing was changed.");
                return rows::print(context, &[]).map(|()| Exit::DONE);
            }
        }
        match set_flag(context, answers.found.clone(), flag, Some(&filter))? {
            Exit::DONE => answers.exit(),
            failed => Ok(failed),
        }
    }
}

fn note_left_out(context: &Context, filter: &Filter) -> Result<()> {
    let mut request = ListRequest::from(filter.clone());
    (request.filter.ended_only, request.filter.pinned) = (false, None);
    let found =
        context.readers()?.into_iter().filter_map(|reader| query::list_all(&reader, &request, None).ok());
    let found: Vec<_> = found.flatten().collect();
    let open = found.iter().filter(|row| filter.ended_only && row.ended_at.is_none()).count();
    let pinned = found.iter().filter(|row| filter.pinned.is_some() && row.pinned).count();
    filters::note_left_out(&[
        (open as u64, "never ended", "--include-open"),
        (pinned as u64, "pinned", "--include-pinned"),
    ]);
    Ok(())
}

fn set_flag(context: &Context, targets: Targets, flag: Flag, still: Option<&Filter>) -> Result<Exit> {
    let (mut changed, mut stopped) = (Vec::new(), None);
    for (reader, rows) in targets.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        if context.options.dry_run {
            reader.visit(|visit| flag.check(visit))?;
            changed.extend(rows);
            continue;
        }
        let ids: Vec<_> = rows.into_iter().map(|row| row.id).collect();
        match context.act_in(&reader, |writer| {
            progress::show(|progress| action::set_flag(writer, &ids, flag, still, progress))
        }) {
            Ok(done) => {
                if done.unknown_to_hermes {
                    report::note(format::PINS_ARE_OURS);
                }
                done.warnings.iter().for_each(report::warn);
                changed.extend(done.rows);
                stopped = done.stopped;
            }
            Err(error) if changed.is_empty() => return Err(error),
            Err(error) => stopped = Some(error),
        }
        if stopped.is_some() {
            break;
        }
    }
    rows::print(context, &changed)?;
    let count = format::counted(changed.len() as u64, "conversation");
    report::note(match context.options.dry_run {
        true => format!("{count} would be {}.", format::flag(flag)),
        false => format!("{count} {}.", format::flag(flag)),
    });
    Ok(stopped.map_or(Exit::DONE, |error| report::fail(&error, Exit::FAILED)))
}
