//! Sentences, and names for things, which the command line and the TUI share.

use petasos::action::Flag;
use petasos::action::cleanup::{self, KEPT_DAYS, Restored, TrashEntry};
use petasos::action::kept::Kept;
use petasos::doctor::{BackupKind, Losses, Messages, Plan, Repair};
use petasos::hermes::Program;
use petasos::maintain::{Applied, Deed};
use petasos::model::{Conversation, Filter, Pruning};
use petasos::query::Status;
use petasos::query::expiry::{Outlook, STOP_PRUNING};
use petasos::query::index_saving::OPTIMIZE_STORAGE;
use petasos::query::tree::Family;
use petasos::service::{About, Capability};
use petasos::{Clock, Environment, Error, Hint, NextStep, Progress, Result, secrets};

use crate::format::{self, counted};

pub fn trash_contents(entry: &TrashEntry) -> String {
    let mark = if entry.problem.is_some() {
        "[damaged] "
    } else if entry.unfinished {
        "[unfinished] "
    } else {
        ""
    };
    let more = if entry.conversations > entry.labels.len() as u64 { "; …" } else { "" };
    format!("{mark}{}{more}", entry.labels.join("; "))
}

pub fn kept(done: &Kept, is_preview: bool) -> String {
    let (new, updated, unchanged) =
        (counted(done.added, "new conversation"), format::count(done.updated), format::count(done.unchanged));
    let (keep, update) = if is_preview { ("This would keep", "update") } else { ("Kept", "updated") };
    format!("{keep} {new}, and {update} {updated}. {unchanged} had not changed.")
}

pub fn restored_from_kept(done: &[Restored]) -> String {
    match done.iter().map(|it| it.restored.len() as u64).sum() {
        0 => "Hermes' store has every session of that already.".into(),
        count => format!("Brought {} back into Hermes' store.", counted(count, "conversation")),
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
        true => Some(format!("The kept copy {of} goes too.")),
        false => Some(format!(
            "The kept copy {of} stays, and is still listed. Deleting a conversation removes both."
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

pub fn repair_plan(plan: &Plan) -> Vec<String> {
    if !plan.steps.iter().any(|step| step.needs_the_store()) {
        return plan.steps.iter().map(|step| format!("A repair would {}.", step.describe())).collect();
    }
    let mends = plan.steps.iter().map(|step| step.describe());
    let steps = ["back up the files as they are"]
        .into_iter()
        .chain(mends)
        .chain(["check again, and mend what that uncovers"]);
    let mut lines =
        vec![format!("A repair needs {} of free space. It would:", format::bytes(plan.needs_bytes))];
    lines.extend(steps.enumerate().map(|(at, step)| format!("  {}. {step}", at + 1)));
    lines.extend(match &plan.holders.unknown {
        _ if !plan.holders.seen.is_empty() => Some(format!("It cannot start yet: {}.", plan.holders)),
        Some(reason) => Some(format!("petasos cannot tell whether the store is in use: {reason}.")),
        None => None,
    });
    lines
}

pub fn repaired_contents(repair: &Repair) -> Option<String> {
    Some(format!("{} and {}", counted(repair.sessions?, "session"), counted(repair.messages?, "message")))
}

pub fn repair_summary(repair: &Repair) -> Vec<String> {
    let steps: Vec<_> = repair.steps.iter().map(|step| step.describe()).collect();
    let mut lines = vec![format!("Done: {}.", steps.join("; "))];
    lines.extend(repaired_contents(repair).map(|contents| format!("The store now has {contents}.")));
    if repair.steps.iter().any(|step| step.needs_the_store()) {
        lines.extend(losses(&repair.tally));
    }
    lines.extend(repair.backup.iter().map(|path| format!("The original is kept at {}", path.display())));
    if let Some(kept) = &repair.kept_store {
        lines.push("In the kept store:".into());
        lines.extend(repair_summary(kept).iter().map(|line| format!("  {line}")));
    }
    lines
}

/// What a salvage could not save whole.
pub fn losses(tally: &Losses) -> Vec<String> {
    let (lost, mut lines) = (&tally.lost, Vec::new());
    let sessions = |count: u64| (count > 0).then(|| counted(count, "session"));
    let tables = (!lost.other_tables.is_empty()).then(|| format!("rows of {}", lost.other_tables.join(", ")));
    for (label, what) in [
        ("Came back only as text", messages(&tally.as_text)),
        ("Came back in part", messages(&tally.partial_messages)),
        ("Came back in part", sessions(tally.partial_sessions)),
        ("Placeholders", sessions(tally.placeholders)),
        ("Lost", messages(&lost.messages)),
        ("Lost", sessions(lost.sessions).map(|sessions| format!("the settings and totals of {sessions}"))),
        ("Lost", tables),
    ] {
        lines.extend(what.map(|what| format!("  {label}: {what}")));
    }
    let is_whole =
        tally.as_text.count + tally.partial_messages.count + tally.partial_sessions + tally.placeholders == 0;
    if lost.everything {
        lines.push("Nothing could be saved: the file held only zeros.".to_owned());
    } else if lost.may_be_more {
        lines.push("More may be lost: what would show that is damaged too.".to_owned());
    } else if lost.is_nothing() {
        lines.push(if is_whole { "Nothing was lost." } else { "Everything else is whole." }.to_owned());
    }
    if tally.may_include_deleted {
        lines.push(
            "Some rows had no index left to confirm them, and may be ones that you had deleted.".to_owned(),
        );
    }
    lines
}

/// `16 messages (ids 26-41)`
fn messages(messages: &Messages) -> Option<String> {
    const SHOWN: usize = 8;
    let runs = messages.ids.iter().take(SHOWN);
    let runs =
        runs.map(|[first, last]| if first == last { first.to_string() } else { format!("{first}-{last}") });
    let runs: Vec<_> = runs.chain((messages.ids.len() > SHOWN).then(|| "...".to_owned())).collect();
    let label = if messages.count == 1 { "id" } else { "ids" };
    (messages.count > 0)
        .then(|| format!("{} ({label} {})", counted(messages.count, "message"), runs.join(", ")))
}

/// What is odd about a family.
pub fn family_warnings(family: &Family) -> Vec<Error> {
    let odd = |message: String| Error::damaged(message);
    let gone = family
        .missing_parent
        .as_ref()
        .map(|id| odd(format!("the first session's parent, {id}, is no longer in the store")));
    let circle = family
        .cyclic
        .then(|| odd("the parents lead round in a circle, which is cut above the oldest session".into()));
    gone.into_iter().chain(circle).collect()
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
    let pairs = [
        ("Home", status.home.clone()),
        ("Profile", status.profile.clone()),
        ("Store", format!("{}{target}", status.store)),
        ("Size", size),
        ("Schema", status.schema.map_or_else(unknown, |version| version.to_string())),
        ("Journal mode", status.journal_mode.map_or_else(unknown, |mode| mode.name().to_owned())),
        ("File system", status.file_system.clone().unwrap_or_else(unknown)),
        ("In use", status.holders.to_string()),
        ("Hermes", hermes),
        (
            "Auto-prune",
            status
                .retention
                .as_ref()
                .map_or_else(unknown, |outlook| retention(outlook, source, clock, NextStep::Keep.in_shell())),
        ),
        (
            "Settings",
            crate::settings::path(environment).map_or_else(unknown, |path| path.display().to_string()),
        ),
        ("Log", crate::log::folder().map_or_else(unknown, |folder| folder.display().to_string())),
    ];
    // Hermes prunes only a store that it can change.
    let applies = |name: &str| name != "Auto-prune" || source.capabilities.contains(&Capability::Change);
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
            "{}. {keep} keeps copies; to stop it, run `{}{STOP_PRUNING}`",
            outlook.forecast(clock),
            source.hermes
        ),
        _ => format!("{}. To stop that, run `{}{STOP_PRUNING}`", outlook.forecast(clock), source.hermes),
    }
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
    name.or(Some(run.label()).filter(|label| !label.is_empty()))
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

pub const PINS_ARE_OURS: &str = "This store has no pins, so petasos keeps them, and Hermes' own prune does not know them. \
     The kept copy that goes with each pin outlasts it.";

pub fn backup_kind(kind: BackupKind) -> &'static str {
    match kind {
        BackupKind::Backup => "backup",
        BackupKind::SetAside => "set aside",
        BackupKind::Hermes => "hermes",
        BackupKind::Kept => "kept",
        _ => "other",
    }
}

pub const REVOKE: &str = "Revoke each real key where it was issued. It was sent to the model's provider, and removing it here does not take that back.";

/// Where a key was found.
pub fn place_of(finding: &secrets::Finding) -> String {
    let row = match (&finding.session_id, finding.message_id) {
        (Some(session), Some(message)) => format!("{session}, message {message} "),
        (Some(session), None) => format!("{session} "),
        (None, _) => String::new(),
    };
    let trash = match finding.place {
        secrets::Place::Trash => "in the trash: ",
        secrets::Place::Kept => "in the kept store: ",
        _ => "",
    };
    if row.is_empty() {
        format!("{trash}{}", finding.within)
    } else {
        format!("{trash}{row}({})", finding.within)
    }
}

pub fn scrub_warning(keys: usize) -> String {
    format!(
        "This replaces {} by “{}” in the store, the kept store, the trash and the side files. There is no undo, and no backup is made. Erasing the old bytes needs Hermes stopped.",
        counted(keys as u64, "key"),
        secrets::MARKER
    )
}

pub fn scrub_summary(done: &secrets::Scrubbed) -> Vec<String> {
    let erased = if done.stopped.is_none() { ", and erased the old bytes from the store" } else { "" };
    let mut lines = vec![format!("Put the marker in {}{erased}.", counted(done.scrubbed, "place"))];
    if !done.copies_left.is_empty() {
        lines.push("These files still have a copy:".into());
    } else if done.warnings.is_empty() {
        lines.push(
            "A search of this home found no copy. Compressed files, and those elsewhere, were not searched."
                .into(),
        );
    }
    lines.extend(done.copies_left.iter().map(|path| format!("  {path}")));
    lines
}
