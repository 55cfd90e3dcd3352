//! Numbers and times, as people read them.

use petasos::Clock;
use petasos::query::insights::Usage;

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

/// `8s`, `2m 05s`, `3h 10m`, `4d`
pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3_600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds @ ..172_800 => format!("{}h {:02}m", seconds / 3_600, seconds / 60 % 60),
        seconds => format!("{}d", seconds / 86_400),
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

/// A `+` says that some of the cost is unknown.
pub fn cost(usage: &Usage) -> String {
    let more = if usage.unpriced_sessions > 0 { "+" } else { "" };
    usage.cost_usd.map_or_else(|| "unknown".to_owned(), |cost| dollars(cost) + more)
}

/// `812`, `43.5k`, `1.2M`
pub fn compact(number: u64) -> String {
    let units = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")];
    let scaled =
        units.iter().map(|(size, unit)| (number as f64 / size, unit)).find(|(amount, _)| *amount >= 0.99995);
    scaled.map_or_else(|| number.to_string(), |(amount, unit)| format!("{amount:.1}{unit}"))
}
