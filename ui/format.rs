//! Numbers and times, as people read them.

use petasos::action::Flag;
use petasos::hermes::Program;
use petasos::model::{Conversation, Pruning};
use petasos::query::Status;
use petasos::query::expiry::{self, Outlook};
use petasos::{Clock, Environment, Error, Home, Result};

/// `1,204`
pub fn count(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1_000), number % 1_000),
    }
}

/// `1 line`, `1,204 lines`
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `364 kB`, `3.9 GB`
pub fn bytes(number: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.iter().map(|(size, unit)| (number as f64 / size, unit)).find(|(amount, _)| *amount >= 0.9995)
    {
        Some((amount, unit)) if amount < 99.95 => format!("{amount:.1} {unit}"),
        Some((amount, unit)) => format!("{amount:.0} {unit}"),
        None => format!("{number} B"),
    }
}

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.005 { "<$0.01".into() } else { format!("${amount:.2}") }
}

/// An age in at most four cells: `now`, `4m`, `3h`, `12d`, `5mo`, `2y`, or `?`.
pub fn age(at: Option<f64>, now: f64) -> String {
    let Some(at) = at else { return "?".into() };
    const DAY: u64 = 86_400;
    match (now - at) as u64 {
        ..60 => "now".into(),
        seconds @ ..3_600 => format!("{}m", seconds / 60),
        seconds @ ..DAY => format!("{}h", seconds / 3_600),
        seconds if seconds < 60 * DAY => format!("{}d", seconds / DAY),
        seconds if seconds < 730 * DAY => format!("{}mo", seconds / (30 * DAY)),
        seconds => format!("{}y", seconds / (365 * DAY)),
    }
}

/// `Today`, `Yesterday`, `Tuesday 9 June`, and with the year if it is another.
pub fn day(at: Option<f64>, clock: &Clock) -> String {
    let Some(at) = at else { return "Unknown date".into() };
    let (date, today) = (clock.local(at).date(), clock.local(clock.now()).date());
    if date == today {
        "Today".into()
    } else if today.yesterday().is_ok_and(|yesterday| yesterday == date) {
        "Yesterday".into()
    } else {
        date.strftime(if date.year() == today.year() { "%A %-d %B" } else { "%A %-d %B %Y" }).to_string()
    }
}

/// `09:12` today, `9 Jun 09:12` this year, else `9 Jun 2025 09:12`.
pub fn moment(at: f64, clock: &Clock) -> String {
    let (then, today) = (clock.local(at), clock.local(clock.now()).date());
    let pattern = match then.date() {
        date if date == today => "%H:%M",
        date if date.year() == today.year() => "%-d %b %H:%M",
        _ => "%-d %b %Y %H:%M",
    };
    then.strftime(pattern).to_string()
}

/// `2026-06-09T09:12:00Z`, for output that programs read.
pub fn iso(at: f64) -> String {
    jiff::Timestamp::from_second(at as i64).map(|instant| instant.to_string()).unwrap_or_default()
}

/// A model without its provider.
pub fn model(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// The lines of `status`, as names and values.
pub fn status(
    status: &Status,
    hermes: &Result<Program>,
    home: &Home,
    environment: &Environment,
    clock: &Clock,
) -> Vec<(String, String)> {
    let unknown = || "unknown".to_owned();
    let size = match status.wal_bytes {
        _ if !status.exists => "does not exist".to_owned(),
        0 => bytes(status.bytes),
        wal => format!("{}, and {} in its WAL", bytes(status.bytes), bytes(wal)),
    };
    let target = status.link_target.as_ref().map(|target| format!(" → {target}")).unwrap_or_default();
    let hermes = match hermes {
        Ok(program) => {
            format!("{} (version {})", program.path().display(), program.version().unwrap_or_else(unknown))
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
            status.retention.as_ref().map_or_else(unknown, |outlook| retention(outlook, home, clock)),
        ),
        (
            "Settings",
            crate::settings::path(environment).map_or_else(unknown, |path| path.display().to_string()),
        ),
        ("Log", crate::log::folder().map_or_else(unknown, |folder| folder.display().to_string())),
    ];
    pairs.map(|(name, value)| (name.to_owned(), value)).into()
}

/// What Hermes will delete by itself, and how to stop it, in one line.
pub fn retention(outlook: &Outlook, home: &Home, clock: &Clock) -> String {
    match outlook.pruning {
        Pruning::Off => outlook.forecast(clock),
        _ if let Some(error) = &outlook.settings_error => format!("{}: {error}", outlook.forecast(clock)),
        _ => format!("{}. To stop that, run `{}`", outlook.forecast(clock), expiry::stop_command(home)),
    }
}

/// `cli · hermes-4 · $0.42`
pub fn facts(row: &Conversation) -> String {
    let facts = [
        Some(row.source.clone()),
        row.model.as_deref().map(|name| model(name).to_owned()),
        row.cost_usd.map(dollars),
        row.incomplete.then(|| "incomplete".to_owned()),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

pub const PINS_ARE_OURS: &str = "This store has no pins, so petasos keeps them, and Hermes' own prune does not know them. \
     Start the first chat of Hermes 0.21 or later with `petasos launch`, which hands them over.";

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

/// A count in at most four cells: `412`, `9999`, `10k`, `190k`, `3.2M`.
pub fn brief(number: u64) -> String {
    match number {
        ..10_000 => number.to_string(),
        10_000..1_000_000 => format!("{}k", number / 1_000),
        1_000_000..9_950_000 => format!("{:.1}M", number as f64 / 1e6),
        9_950_000..1_000_000_000 => format!("{}M", number / 1_000_000),
        _ => format!("{:.1}B", number as f64 / 1e9),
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
    let hint = error.hint().map(|hint| format!(" {}", advice(hint)));
    sentence(&error.to_string()) + &hint.unwrap_or_default()
}

/// A hint as a sentence for the TUI, in which its commands are spelled with a slash.
pub fn advice(hint: &str) -> String {
    let spellings = [
        ("`petasos doctor --fix`", "/repair"),
        ("`petasos repair`", "/repair"),
        ("`petasos repair --force`", "/repair"),
        ("`petasos set-journal-mode delete`", "/journal-mode"),
        ("`petasos doctor`", "/doctor"),
        ("`petasos relocate DIR`", "/relocate DIR"),
        (", or wait longer with --wait SECONDS", ""),
    ];
    sentence(&spellings.iter().fold(hint.to_owned(), |hint, (in_shell, here)| hint.replace(in_shell, here)))
}
