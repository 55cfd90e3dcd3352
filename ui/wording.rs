//! Reports that the command line and the TUI give in the same words.

use petasos::action::cleanup::{KEPT_DAYS, TrashEntry};
use petasos::doctor::{Mend, Messages, Plan, Repair, Tally};
use petasos::model::Filter;
use petasos::query::index_saving::OPTIMIZE_STORAGE;
use petasos::query::insights::Usage;
use petasos::query::tree::Family;
use petasos::{Clock, Error, ErrorKind, Home, Progress};

use crate::format::{self, counted};

/// A `+` says that some of the cost is unknown.
pub fn cost(usage: &Usage) -> String {
    let more = if usage.unpriced_sessions > 0 { "+" } else { "" };
    usage.cost_usd.map_or_else(|| "unknown".to_owned(), |cost| format::dollars(cost) + more)
}

/// `812`, `43.5k`, `1.2M`
pub fn compact(number: u64) -> String {
    let units = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")];
    let scaled =
        units.iter().map(|(size, unit)| (number as f64 / size, unit)).find(|(amount, _)| *amount >= 0.99995);
    scaled.map_or_else(|| number.to_string(), |(amount, unit)| format!("{amount:.1}{unit}"))
}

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

pub fn what_a_move_leaves() -> String {
    format!("Side files stay with the originals, in the trash for {KEPT_DAYS} days.")
}

/// For a store whose search indexes Hermes could shrink by about this many bytes.
pub fn index_saving(home: &Home, bytes: u64) -> String {
    format!(
        "`{}` would free about {}, by converting the search indexes to Hermes' newer layout.",
        home.hermes_command(OPTIMIZE_STORAGE),
        format::bytes(bytes)
    )
}

/// What a filter's conditions on time mean for a preview. It has a cutoff, or says that age does not count.
pub fn time_rule(filter: &Filter, clock: &Clock) -> String {
    filter.time_rule(clock).unwrap_or_else(|| "of any age".to_owned())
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
    if plan.steps == [Mend::FinishInterrupted] {
        return vec![format!("A repair would {}.", Mend::FinishInterrupted.describe())];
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
    if repair.steps != [Mend::FinishInterrupted] {
        lines.extend(losses(&repair.tally));
    }
    lines.extend(repair.backup.iter().map(|path| format!("The original is kept at {}", path.display())));
    lines
}

/// What a salvage could not save whole.
pub fn losses(tally: &Tally) -> Vec<String> {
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
    let runs = messages
        .ids
        .iter()
        .take(SHOWN)
        .map(|[first, last]| if first == last { first.to_string() } else { format!("{first}-{last}") });
    let runs: Vec<_> = runs.chain((messages.ids.len() > SHOWN).then(|| "...".to_owned())).collect();
    let label = if messages.count == 1 { "id" } else { "ids" };
    (messages.count > 0)
        .then(|| format!("{} ({label} {})", counted(messages.count, "message"), runs.join(", ")))
}

/// What is odd about a family.
pub fn family_warnings(family: &Family) -> Vec<Error> {
    let odd = |message: String| Error::new(ErrorKind::Damaged, message);
    let gone = family
        .missing_parent
        .as_ref()
        .map(|id| odd(format!("the first session's parent, {id}, is no longer in the store")));
    let circle = family
        .cyclic
        .then(|| odd("the parents lead round in a circle, which is cut above the oldest session".into()));
    gone.into_iter().chain(circle).collect()
}
