//! Times, as people type them and as stores hold them. All are Unix seconds.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::{Clock, Error, Result};

/// The year 2200. A stored time past it is a bad cell, which must not sort first for ever.
pub(crate) const LATEST_PLAUSIBLE: f64 = 7_258_118_400.0;

pub(crate) const DAY: f64 = 86_400.0;

pub(crate) fn plausible(seconds: f64) -> Option<f64> {
    (0.0..=LATEST_PLAUSIBLE).contains(&seconds).then_some(seconds)
}

/// A time that was stored as text. With no offset it is taken as UTC, since the writer's zone is unknown.
pub(crate) fn from_stored_text(text: &str) -> Option<f64> {
    let text = text.trim();
    plausible(text.parse().ok().or_else(|| iso(text, || TimeZone::UTC))?)
}

/// The same for a time that this machine wrote.
pub(crate) fn from_local_text(text: &str, clock: &Clock) -> Option<f64> {
    plausible(iso(text.trim(), || clock.zone().clone())?)
}

/// The later of two times, either of which may be unknown.
pub(crate) fn latest(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one.max(other)),
        _ => one.or(other),
    }
}

/// Reads the value of a time flag as Hermes does: days ago (`30`), an age (`12h`), or an ISO date or time.
/// `today`, `yesterday` and `monday` are the start of the latest such day.
pub fn parse_moment(text: &str, clock: &Clock) -> Result<f64> {
    let text = text.trim();
    let ago = age(text).map(|age| clock.now() - age);
    let moment = ago.or_else(|| iso(text, || clock.zone().clone())).or_else(|| named_day(text, clock));
    let hint = "give a number of days (30), an age (45s, 10m, 12h, 7d, 2w, 3mo, 1y), \
        a day (today, yesterday, monday), or a date (2026-06-01, 2026-06-01T09:30)";
    moment.ok_or_else(|| Error::usage(format!("{text:?} is not a time")).with_hint(hint))
}

/// A warning for an age such as `3m`, which is minutes as in Hermes, and may have been meant as months.
pub fn minutes_warning(text: &str) -> Option<Error> {
    let number = text.trim().strip_suffix(['m', 'M'])?.trim_end();
    number.parse().ok().filter(|number: &f64| *number <= 24.0)?;
    let warning = Error::usage(format!("{} means {number} minutes", text.trim()));
    Some(warning.with_hint(format!("write {number}mo for months, or {number}min for minutes")))
}

fn named_day(text: &str, clock: &Clock) -> Option<f64> {
    const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
    let (name, today) = (text.to_ascii_lowercase(), clock.local(clock.now()).date());
    let days_ago = match name.as_str() {
        "today" => 0,
        "yesterday" => 1,
        _ => {
            let day = DAYS.iter().position(|day| name.len() >= 3 && day.starts_with(&name))?;
            (i64::from(today.weekday().to_monday_zero_offset()) - day as i64).rem_euclid(7)
        }
    };
    let day = today.checked_sub(jiff::Span::new().days(days_ago)).ok()?;
    iso(&day.to_string(), || clock.zone().clone())
}

fn age(text: &str) -> Option<f64> {
    let digits = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (number, unit) = text.split_at(digits);
    let unit = match unit.trim_start().to_ascii_lowercase().as_str() {
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3_600.0,
        "" | "d" | "day" | "days" => DAY,
        "w" | "wk" | "wks" | "week" | "weeks" => 7.0 * DAY,
        "mo" | "mos" | "month" | "months" => 30.0 * DAY,
        "y" | "yr" | "yrs" | "year" | "years" => 365.0 * DAY,
        _ => return None,
    };
    Some(number.parse::<f64>().ok()? * unit).filter(|age| age.is_finite())
}

fn iso(text: &str, zone: impl FnOnce() -> TimeZone) -> Option<f64> {
    let instant = match text.parse::<Timestamp>() {
        Ok(instant) => instant,
        Err(_) => {
            let local = text.parse::<DateTime>().ok()?;
            zone().to_timestamp(local).ok()?
        }
    };
    Some(instant.as_duration().as_secs_f64())
}

/// The times of a copy that was imported have passed through JSON, which may cost them their last digits.
pub(crate) fn is_same(one: Option<f64>, other: Option<f64>) -> bool {
    one.zip(other).map_or(one == other, |(one, other)| (one - other).abs() < 0.001)
}

#[cfg(test)]
mod tests {
    use jiff::tz::offset;

    use super::*;

    #[test]
    fn flags_read_as_hermes_reads_them() {
        let now = 1_800_000_000.0;
        let clock = Clock::fixed(now, TimeZone::fixed(offset(2)));
        let midnight_utc = 1_780_272_000.0;
        for (text, expected) in [
            ("30", now - 30.0 * DAY),
            ("1.5", now - 1.5 * DAY),
            ("20260705", now - 20_260_705.0 * DAY),
            ("12 H", now - 43_200.0),
            ("3mo", now - 90.0 * DAY),
            ("1y", now - 365.0 * DAY),
            ("today", now - 36_000.0),
            ("Yesterday", now - 36_000.0 - DAY),
            ("monday", now - 36_000.0 - 4.0 * DAY),
            ("fri", now - 36_000.0),
            ("saturday", now - 36_000.0 - 6.0 * DAY),
            ("2weeks", now - 14.0 * DAY),
            ("2026-06-01", midnight_utc - 7_200.0),
            ("2026-06-01 02:00", midnight_utc),
            ("2026-06-01T00:00:00Z", midnight_utc),
            ("2026-06-01T01:00+01:00", midnight_utc),
        ] {
            assert_eq!(parse_moment(text, &clock), Ok(expected), "{text}");
        }
        for text in ["", "-3", "1h30m", "2x", "soon", "1e5", "2026-13-01"] {
            assert!(parse_moment(text, &clock).is_err(), "{text}");
        }
    }
}
