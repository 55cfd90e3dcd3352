//! The time and the time zone, as the caller sees them.

use std::sync::{Arc, OnceLock};

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

/// A source of the present time, with the zone in which days begin and end.
#[derive(Clone, Debug)]
pub struct Clock {
    frozen_at: Option<f64>,
    /// Loaded on first use: finding the system's zone takes longer than a whole `list`.
    zone: Arc<OnceLock<TimeZone>>,
}

impl Clock {
    /// The real time, in the system's zone.
    pub fn system() -> Self {
        Self { frozen_at: None, zone: Arc::default() }
    }

    /// A clock that always reads `now`, in Unix seconds.
    pub fn fixed(now: f64, zone: TimeZone) -> Self {
        Self { frozen_at: Some(now), zone: Arc::new(zone.into()) }
    }

    /// Unix seconds.
    pub fn now(&self) -> f64 {
        self.frozen_at.unwrap_or_else(|| Timestamp::now().as_duration().as_secs_f64())
    }

    pub fn zone(&self) -> &TimeZone {
        self.zone.get_or_init(TimeZone::system)
    }

    /// The local date and time at `seconds`.
    pub fn local(&self, seconds: f64) -> ZonedDateTime {
        let instant = Timestamp::from_second(seconds as i64).unwrap_or(Timestamp::UNIX_EPOCH);
        instant.to_zoned_datetime(self.zone().clone())
    }
}
