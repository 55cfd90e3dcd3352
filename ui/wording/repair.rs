//! Repairs, salvages and backups in words.

use petasos::doctor::{BackupKind, Losses, Messages, Plan, Repair};

use crate::format::{self, counted};

pub fn repair_plan(plan: &Plan) -> Vec<String> {
    if !plan.steps.iter().any(|step| step.needs_the_store()) {
        return plan.steps.iter().map(|step| format!("A repair would {}.", step.describe())).collect();
    }
    let mends = plan.steps.iter().map(|step| step.describe());
    let steps = ["back up the files as they are"]
        .into_iter()
        .chain(mends)
        .chain(["check again, and fix what that uncovers"]);
    let mut lines =
        vec![format!("A repair needs {} of free disk space. It would:", format::bytes(plan.needs_bytes))];
    lines.extend(steps.enumerate().map(|(at, step)| format!("  {}. {step}", at + 1)));
    lines.extend(match &plan.holders.unknown {
        _ if !plan.holders.seen.is_empty() => Some(format!("It cannot start yet: {}.", plan.holders)),
        Some(reason) => Some(format!("petasos cannot tell whether the store is in use: {reason}.")),
        None => None,
    });
    lines
}

pub fn contents(sessions: u64, messages: u64) -> String {
    format!("{} and {}", counted(sessions, "session"), counted(messages, "message"))
}

pub fn repaired_contents(repair: &Repair) -> Option<String> {
    Some(contents(repair.sessions?, repair.messages?))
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
        lines.push("More may be lost, but the store is too damaged to tell.".to_owned());
    } else if lost.is_nothing() {
        lines.push(if is_whole { "Nothing was lost." } else { "Everything else is intact." }.to_owned());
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

pub fn backup_kind(kind: BackupKind) -> &'static str {
    match kind {
        BackupKind::Backup => "backup",
        BackupKind::SetAside => "set aside",
        BackupKind::Hermes => "hermes",
        BackupKind::Kept => "kept",
        _ => "other",
    }
}
