//! Session ids.

use crate::{Clock, Error, Result};

/// Hermes builds file names around an id, and those end at 255 bytes.
pub(crate) const MAX_BYTES: usize = 200;

/// A new id in the form that Hermes' terminal uses: local time, then six hex digits.
pub(crate) fn fresh(clock: &Clock) -> String {
    format!("{}_{:06x}", clock.local(clock.now()).strftime("%Y%m%d_%H%M%S"), fastrand::u32(..1 << 24))
}

/// Why Hermes could take the id of a new session for a path, a pattern or an option. Sessions that exist are
/// never judged.
pub(crate) fn problem(id: &str) -> Option<String> {
    let is_control = |c: char| {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
    };
    let has_drive = matches!(id.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    Some(if id.len() > MAX_BYTES {
        format!("it has {} bytes, and the limit is {MAX_BYTES}", id.len())
    } else if id.contains(is_control) {
        "it has a control character".into()
    } else if id.is_empty() {
        "it is empty".into()
    } else if id.trim() != id {
        "it starts or ends with a space".into()
    } else if id.starts_with('-') {
        "it starts with '-', and could be taken for an option".into()
    } else if id.contains(['/', '\\']) || id.contains("..") || id == "." || id.starts_with('~') || has_drive {
        "it could be taken for a path".into()
    } else if id.contains(['*', '?', '[']) {
        "it could be taken for a wildcard pattern, with which Hermes would delete the files of other sessions"
            .into()
    } else if id == "sessions" {
        "it would name the gateway's own file, sessions.json".into()
    } else {
        return None;
    })
}

/// Refuses a name that no session has, if it cannot be the id of a new one.
pub(crate) fn check_new(id: &str) -> Result<()> {
    let Some(problem) = problem(id) else { return Ok(()) };
    let shown = &id[..id.floor_char_boundary(60)];
    let cut = if shown.len() < id.len() { "…" } else { "" };
    Err(Error::usage(format!("no session is named {shown:?}{cut}, and that cannot be a new id"))
        .because(problem)
        .with_hint("use letters, digits, '-' and '_', as in build-417; --title takes any text"))
}

/// The job in an id of the form `cron_<job>_YYYYMMDD_HHMMSS`.
pub(crate) fn cron_job(id: &str) -> Option<&str> {
    let mut parts = id.strip_prefix("cron_")?.rsplitn(3, '_');
    let digits = |part: &str, count| part.len() == count && part.bytes().all(|byte| byte.is_ascii_digit());
    (digits(parts.next()?, 6) && digits(parts.next()?, 8)).then(|| parts.next()).flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_cron_ids_name_a_job() {
        assert_eq!(cron_job("cron_daily_digest_20260606_060038"), Some("daily_digest"));
        assert_eq!(cron_job("cron_20260606_060038"), None);
        assert_eq!(cron_job("cron_notes"), None);
        assert_eq!(cron_job("20260606_060038_abcdef"), None);
    }
}
