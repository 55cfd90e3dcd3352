//! Sentences, and names for things, which the command line and the TUI share.

mod activity;
mod repair;
mod secrets;

use std::path::PathBuf;

use petasos::action::Flag;
use petasos::action::cleanup::{self, KEPT_DAYS, Restored, TrashEntry};
use petasos::action::kept::Kept;
use petasos::hermes::Program;
use petasos::maintain::{Applied, Deed};
use petasos::model::{Conversation, Filter, Pruning};
use petasos::query::Status;
use petasos::query::expiry::{Outlook, STOP_PRUNING};
use petasos::query::index_saving::OPTIMIZE_STORAGE;
use petasos::query::tree::Family;
use petasos::service::{About, Capability};
use petasos::{Clock, Environment, Error, Hint, NextStep, Progress, Result};

use crate::format::{self, counted};

pub use self::{activity::*, repair::*, secrets::*};

pub fn trash_contents(entry: &TrashEntry) -> String {
    let mark = match entry.problem {
        Some(_) => "[damaged] ",
        None if entry.unfinished => "[unfinished] ",
        None => "",
    };
    let more = if entry.conversations > entry.labels.len() as u64 { "; …" } else { "" };
    let count = match entry.conversations {
        0 | 1 => String::new(),
        count => counted(count, "conversation") + ": ",
    };
    format!("{mark}{count}{}{more}", entry.labels.join("; "))
}

pub fn kept(done: &Kept, is_preview: bool) -> String {
    let (keep, update) = if is_preview { ("This would keep", "update") } else { ("Kept", "updated") };
    let mut text = format!("{keep} {}", counted(done.added, "new conversation"));
    if done.updated > 0 {
        text += &format!(", and {update} {} that had changed", format::count(done.updated));
    }
    if done.unchanged > 0 {
        text += &format!(". The copy of {} is up to date", counted(done.unchanged, "conversation"));
    }
    text + "."
}

pub fn restored_from_kept(done: &[Restored]) -> String {
    let reopened = match done.iter().map(|it| it.reopened).sum() {
        0 => String::new(),
        count => format!(" Reopened {}, which Hermes would have deleted again.", format::count(count)),
    };
    match done.iter().map(|it| it.restored.len() as u64).sum() {
        0 => "Nothing needs to be brought back: Hermes' store has every session.".into(),
        count => format!("Brought {} back into Hermes' store.{reopened}", counted(count, "conversation")),
    }
}

/// What a removal does to the kept copies, if any is affected.
pub fn kept_copies(plan: &cleanup::Plan) -> Option<String> {
    let (count, go_too) = plan.kept_copies();
    let of = format!("of {}", counted(count, "conversation"));
    match go_too {
        _ if plan.keeps_first() && !plan.doomed.is_empty() => {
            Some("Each is copied to the kept store first, and stays in your list.".into())
        }
        _ if count == 0 => None,
        true => Some(format!("The kept copy {of} is deleted too.")),
        false => Some(format!(
            "The kept copy {of} stays, and is still listed. Deleting a whole conversation by name removes both."
        )),
    }
}

/// One line of `maintain`.
pub fn applied(done: &Applied, is_preview: bool) -> String {
    let verb = |did: &str, would: &str| if is_preview { format!("would {would}") } else { did.to_owned() };
    let (count, passed) = (counted(done.conversations, "conversation"), format::count(done.passed_over));
    let spared = if done.passed_over > 0 { format!("; {passed} pinned or in use") } else { String::new() };
    let what = match (done.action, &done.backup) {
        (Deed::Keep, _) => format!("{} {count}; {passed} had not changed", verb("copied", "copy")),
        (Deed::Delete, _) => format!("{} {count} to the trash{spared}", verb("moved", "move")),
        (Deed::MoveOut, _) => format!("{} {count} out of Hermes' store{spared}", verb("moved", "move")),
        (Deed::Backup, None) if done.error.is_some() => "no backup was made".into(),
        (Deed::Backup, None) => "none is due".into(),
        (Deed::Backup, Some(path)) => {
            let removed = counted(done.removed_backups.len() as u64, "older file");
            format!("{} {path}, and {} {removed}", verb("wrote", "write"), verb("removed", "remove"))
        }
    };
    format!("{}: {what}{}.", capitalised(&done.rule), if done.error.is_some() { ", and failed" } else { "" })
}

/// What stands between the exact results of a search and the related ones.
pub fn related_heading(corrections: &[(String, String)]) -> String {
    let read = corrections.iter().map(|(typed, meant)| format!(", with “{meant}” for “{typed}”"));
    format!("Related{}", read.collect::<String>())
}

pub fn profile_heading(source: &About) -> String {
    source.host.iter().fold(format!("Profile {}", source.name), |name, host| format!("{name} on {host}"))
}

pub fn on_host(host: &Option<String>, text: String) -> String {
    host.iter().fold(text, |text, host| format!("{host}: {text}"))
}

pub fn destination(from: &About, to: &About) -> String {
    if from.host.is_some() && to.host.is_none() {
        format!("{} on this machine", to.in_words())
    } else {
        to.in_words()
    }
}

pub fn what_a_move_leaves() -> String {
    format!("Side files stay with the originals, in the trash for {KEPT_DAYS} days.")
}

/// For a store whose search indexes Hermes could shrink by about this many bytes.
pub fn index_saving(source: &About, bytes: u64) -> String {
    let (command, size) = (source.hermes.clone() + OPTIMIZE_STORAGE, format::bytes(bytes));
    format!("`{command}` would free about {size}, by converting the search indexes to Hermes' newer layout.")
}

/// What a filter's conditions on time mean for a preview. It has a cutoff, or says that age does not count.
pub fn time_rule(filter: &Filter, clock: &Clock) -> String {
    filter.time_rule(clock).unwrap_or_else(|| "of any age".to_owned())
}

/// A further sentence for the filter's other conditions, with a space in front.
pub fn other_rules(filter: &Filter) -> String {
    let words = filter.words().join(" ");
    if words.is_empty() { words } else { format!(" The filter is {words}.") }
}

/// `copying the store… 42%`
pub fn progress(progress: &Progress) -> String {
    match progress.total.filter(|total| *total > 0) {
        Some(total) => {
            format!("{}… {}%", progress.step, u128::from(progress.done.min(total)) * 100 / u128::from(total))
        }
        None => format!("{}…", progress.step),
    }
}

/// What is odd about a family.
pub fn family_warnings(family: &Family) -> Vec<Error> {
    let gone = |id| format!("the first session's parent, {id}, is no longer in the store");
    let circle =
        || "the parents of these sessions form a circle, so the tree starts at the oldest".to_owned();
    let warnings = family.missing_parent.iter().map(gone).chain(family.cyclic.then(circle));
    warnings.map(Error::damaged).collect()
}

/// The lines of `status`, as names and values.
pub fn status(
    status: &Status,
    hermes: &Result<(Program, Option<String>)>,
    source: &About,
    environment: &Environment,
    clock: &Clock,
) -> Vec<(String, String)> {
    let unknown = || "unknown".to_owned();
    let size = match status.wal_bytes {
        _ if !status.exists => "does not exist".to_owned(),
        0 => format::bytes(status.bytes),
        wal => format!("{}, and {} in its WAL", format::bytes(status.bytes), format::bytes(wal)),
    };
    let target = status.link_target.as_ref().map(|target| format!(" → {target}")).unwrap_or_default();
    let hermes = match hermes {
        Ok((program, version)) => {
            format!("{} (version {})", program.path().display(), version.clone().unwrap_or_else(unknown))
        }
        Err(error) => format!("not found: {}", error.cause().unwrap_or_default()),
    };
    let pruning = status.retention.as_ref().map(|it| retention(it, source, clock, NextStep::Keep.in_shell()));
    let shown = |path: Option<PathBuf>| path.map_or_else(unknown, |path| path.display().to_string());
    let pairs = [
        ("Host", source.host.clone().unwrap_or_default()),
        ("Home", status.home.clone()),
        ("Profile", status.profile.clone()),
        ("Store", format!("{}{target}", status.store)),
        ("Size", size),
        ("Schema", status.schema.map_or_else(unknown, |version| version.to_string())),
        ("Journal mode", status.journal_mode.map_or_else(unknown, |mode| mode.name().to_owned())),
        ("File system", status.file_system.clone().unwrap_or_else(unknown)),
        ("In use", status.holders.to_string()),
        ("Hermes", hermes),
        ("Auto-prune", pruning.unwrap_or_else(unknown)),
        ("Settings", shown(crate::settings::path(environment))),
        ("Log", shown(crate::log::folder())),
    ];
    let applies = |name: &str| match name {
        // Hermes prunes only a store that it can change.
        "Auto-prune" => source.capabilities.contains(&Capability::Change),
        "Host" => source.host.is_some(),
        "Settings" | "Log" => source.host.is_none(),
        _ => true,
    };
    pairs
        .into_iter()
        .filter(|(name, _)| applies(name))
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

/// What Hermes will delete by itself, and how to stop it, in one line.
pub fn retention(outlook: &Outlook, source: &About, clock: &Clock, keep: &str) -> String {
    match outlook.pruning {
        Pruning::Off => outlook.forecast(clock),
        _ if let Some(error) = &outlook.settings_error => format!("{}: {error}", outlook.forecast(clock)),
        _ if outlook.kept < outlook.conversations => format!(
            "{}. {keep} makes copies; to stop the deleting, run `{}{STOP_PRUNING}`",
            outlook.forecast(clock),
            source.hermes
        ),
        _ => format!("{}. To stop that, run `{}{STOP_PRUNING}`", outlook.forecast(clock), source.hermes),
    }
}

/// Where something is, in a word. Beside other machines, this one has a name too.
pub fn place(host: Option<&str>, profile: &str, among_machines: bool) -> String {
    petasos::model::place(host.or(among_machines.then_some(crate::hosts::LOCAL)), profile)
}

/// `cli · hermes-4 · $0.42`
pub fn facts(row: &Conversation) -> String {
    let facts = [
        Some(row.source.clone()),
        row.model.as_deref().map(|name| format::model(name).to_owned()),
        row.cost_usd.map(format::dollars),
        row.incomplete.then(|| "incomplete".to_owned()),
        row.only_kept.then(|| "only kept".to_owned()),
    ];
    facts
        .into_iter()
        .flatten()
        .chain(row.tags.iter().map(|tag| format!("#{tag}")))
        .collect::<Vec<_>>()
        .join(" · ")
}

/// The label, or a word for a conversation that has none.
pub fn label(row: &Conversation) -> &str {
    if row.label().is_empty() { "(empty)" } else { row.label() }
}

/// Everything that a row tells, as names and values.
pub fn details(row: &Conversation, clock: &Clock) -> Vec<(String, String)> {
    let moment = |at: Option<f64>| at.map(|at| format::moment(at, clock));
    let states = [
        (row.pinned, "pinned"),
        (row.archived, "archived"),
        (row.incomplete, "incomplete"),
        (row.kept && !row.only_kept, "kept"),
        (row.only_kept, "only kept"),
    ];
    let states: Vec<_> = states.into_iter().filter_map(|(holds, name)| holds.then_some(name)).collect();
    let pairs = [
        ("Title", Some(row.label().to_owned())),
        ("Id", Some(row.id.clone())),
        ("Note", row.note.clone()),
        ("Tags", Some(row.tags.join(", "))),
        ("State", Some(states.join(", "))),
        ("Running", row.live.as_ref().map(|live| format!("{}; {}", doing(live), runner(live, clock)))),
        ("Error", row.error.clone()),
        ("Host", row.host.clone()),
        ("Profile", Some(row.profile.clone())),
        ("Source", Some(row.source.clone())),
        ("Cron job", row.cron_job.as_ref().map(|id| format!("{} ({id})", job_name(row)))),
        ("Model", row.model.clone()),
        ("Directory", row.cwd.clone()),
        ("Repository", row.workspace.clone().filter(|_| row.workspace != row.cwd)),
        ("Git branch", row.git_branch.clone()),
        ("Came from", row.parent_id.clone()),
        ("Started", moment(row.started_at)),
        ("Last active", moment(row.last_active)),
        (
            "Ended",
            moment(row.ended_at).map(|at| row.end_reason.iter().fold(at, |at, why| format!("{at} ({why})"))),
        ),
        ("Expires", moment(row.expires_at)),
        ("Messages", Some(format::count(row.total_messages))),
        ("Segments", (row.segments.len() > 1).then(|| row.segments.join(", "))),
        ("Tokens", Some(format::count(row.tokens))),
        ("Cost", row.cost_usd.map(format::dollars)),
    ];
    pairs
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), value.filter(|it| !it.is_empty())?)))
        .collect()
}

/// `pinned`, `unarchived`
pub fn flag(flag: Flag) -> &'static str {
    match flag {
        Flag::Pinned(true) => "pinned",
        Flag::Pinned(false) => "unpinned",
        Flag::Archived(true) => "archived",
        Flag::Archived(false) => "unarchived",
        _ => "changed",
    }
}

/// `pinning`, `unarchiving`
pub fn flagging(done: Flag) -> String {
    format!("{}ing", flag(done).trim_end_matches("ed"))
}

/// A conversation in a sentence: its title or how it began, in quotes, or else its id.
pub fn quoted(row: &Conversation) -> String {
    match row.label() {
        "" => row.id.clone(),
        label => format!("“{}”", crate::text::cut(label, 60)),
    }
}

/// One or two conversations by name, or more by their number.
pub fn which(rows: &[Conversation]) -> String {
    match rows {
        [only] => quoted(only),
        [one, other] => format!("{} and {}", quoted(one), quoted(other)),
        _ => counted(rows.len() as u64, "conversation"),
    }
}

/// Hermes titles a cron run `JOB NAME · Jun 09 06:00`.
pub fn job_name(run: &Conversation) -> String {
    let name = run.title.as_deref().map(|title| title.rsplit_once(" · ").map_or(title, |(name, _)| name));
    run.cron_job_name
        .as_deref()
        .or(name)
        .or(Some(run.label()).filter(|label| !label.is_empty()))
        .or(run.cron_job())
        .unwrap_or_default()
        .to_owned()
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().map(|first| first.to_uppercase().chain(letters).collect()).unwrap_or_default()
}

/// A clause of ours as a sentence. A file's name, a filter word or our name keeps its small letter.
pub fn sentence(clause: &str) -> String {
    let first_word = clause.split(' ').next().unwrap_or_default();
    let text = if first_word.trim_end_matches(':').contains(['.', '/', ':']) || first_word == "petasos" {
        clause.to_owned()
    } else {
        capitalised(clause)
    };
    if text.ends_with(['.', '?']) { text } else { text + "." }
}

/// An error with its cause and its hint, as running text.
pub fn sentences(error: &Error) -> String {
    let hint = advice(error.advice()).map(|hint| format!(" {hint}"));
    sentence(&error.to_string()) + &hint.unwrap_or_default()
}

/// A hint as a sentence for the TUI, in which its commands are spelled with a slash.
pub fn advice(hint: &Hint) -> Option<String> {
    let clause = hint.worded(|step| match step {
        NextStep::Doctor => "/doctor",
        NextStep::Repair | NextStep::ForcedRepair => "/repair",
        NextStep::UseDeleteMode => "/journal-mode",
        NextStep::Relocate => "/relocate DIR",
        NextStep::WaitLonger => "",
        NextStep::Keep => "/keep",
        other => other.in_shell(),
    });
    (!clause.is_empty()).then(|| sentence(&clause))
}

pub const PINS_ARE_OURS: &str = "This store has no pins, so petasos records them, and Hermes' own prune does not know them. \
     Each pinned conversation is also copied to the kept store, where it is safe.";
