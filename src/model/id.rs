//! Session ids.

use crate::Clock;

/// A new id in the form that Hermes' terminal uses: local time, then six hex digits.
pub(crate) fn fresh(clock: &Clock) -> String {
    format!("{}_{:06x}", clock.local(clock.now()).strftime("%Y%m%d_%H%M%S"), fastrand::u32(..1 << 24))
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
