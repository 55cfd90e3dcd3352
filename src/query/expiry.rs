//! Which conversations Hermes will delete by itself, and when.

use serde::{Deserialize, Serialize};

use super::Sessions;
use crate::config::{Node, Variables};
use crate::model::{Chain, Kept, Kinship, Pruning, Retention, Rule};
use crate::store::{
    Cells, Feature, KEEPS_LINEAGES_FROM, KNOWS_PINS_FROM, PRUNES_FROM, ReadTransaction, Writer,
};
use crate::{Clock, Error, ErrorKind, Home, Result};

/// The arguments of [`stop_command`].
pub const STOP_PRUNING: &str = "config set sessions.auto_prune false";
const DEFAULT_DAYS: u32 = 90;
/// A thousand years, which keeps every date within the calendar.
const MOST_DAYS: f64 = 365_000.0;

/// The rule, from the settings and the Hermes that is installed. Where that cannot be seen, the version of the
/// store tells which Hermes has used it.
pub(super) fn retention(db: &ReadTransaction) -> Result<Retention> {
    let (source, version) = (db.home.install().source(), db.version()?);
    // Only a store that petasos made has pins at such a version. It tells nothing, so today's Hermes is assumed.
    let is_unopened = db.schema.has(Feature::Pins) && version < Some(KNOWS_PINS_FROM);
    let is_at_least = |first| is_unopened || version >= Some(first);
    let by_default = source.and_then(|source| source.prunes_by_default()).unwrap_or(is_at_least(PRUNES_FROM));
    // Settings that cannot be read count as none, which is the side of caution.
    let settings = db.home.settings();
    let setting = |key| settings.as_ref().ok()?.at(key);
    let (chosen, period) =
        (setting("sessions.auto_prune").map(Node::is_true), setting("sessions.retention_days"));
    let days = period.map_or(Some(DEFAULT_DAYS), |period| days_in(period, db.home));
    let pruning = match (chosen, days) {
        _ if db.home.reads_backup() || db.home.is_kept() => Pruning::Off,
        (Some(false), _) | (_, None) => Pruning::Off,
        (None, _) if !by_default => Pruning::AfterUpgrade,
        _ => Pruning::On,
    };
    let is_on = pruning == Pruning::On;
    let rule = match is_on && !by_default {
        false => Rule::AlsoOpen,
        true if source.map_or(is_at_least(KNOWS_PINS_FROM), |it| it.knows_pins()) => Rule::ByActivity,
        true => Rule::ByStart,
    };
    let by_segment = is_on && !source.map_or(is_at_least(KEEPS_LINEAGES_FROM), |it| it.keeps_lineages());
    let is_chosen = chosen.is_some() || period.is_some();
    let (days, settings_error) = (days.unwrap_or(DEFAULT_DAYS), settings.err());
    Ok(Retention { pruning, days, is_chosen, rule, by_segment, settings_error })
}

/// `None` for a value that is negative or no number, with which Hermes prunes nothing.
fn days_in(period: &Node, home: &Home) -> Option<u32> {
    let text = period.text()?;
    let variables =
        text.contains("${").then(|| Variables::of(home, &home.install().environment).ok()).flatten();
    match variables.map_or_else(|| text.to_owned(), |variables| variables.expand(text)) {
        // Hermes may be started with a variable that we do not have.
        unknown if unknown.contains("${") => Some(DEFAULT_DAYS),
        days => days.parse().ok().filter(|days: &f64| *days > -1.0).map(|days| days.min(MOST_DAYS) as u32),
    }
}

/// What Hermes' pruning will do to some conversations, or would do after an upgrade.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outlook {
    #[serde(rename = "auto_prune")]
    pub pruning: Pruning,
    pub retention_days: u32,
    /// Those that have a date, unless they are used or pinned before it.
    pub conversations: u64,
    /// Those of them that go when Hermes next starts.
    pub due: u64,
    /// The earliest date of the others.
    pub next_at: Option<f64>,
    /// Those of `conversations` of which petasos keeps a copy that has all their turns.
    pub kept: u64,
    /// The earliest date of those that have no such copy.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub first_loss_at: Option<f64>,
    /// Why `config.yaml` counts for nothing, if it does.
    pub settings_error: Option<Error>,
    /// Whether `config.yaml` itself says anything about pruning.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub is_chosen: bool,
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub(crate) spares_pins: bool,
}

/// The command that switches pruning off. Typed into `config.yaml` as it is, the dotted key would do nothing.
pub fn stop_command(home: &Home) -> String {
    home.hermes_command(STOP_PRUNING)
}

/// Whether this home's Hermes prunes. Unlike [`outlook`], it reads no session.
pub fn pruning(db: &ReadTransaction) -> Result<Pruning> {
    Ok(retention(db)?.pruning)
}

/// For the whole store. This reads every row of `sessions`, so a screen should not wait for it.
pub fn outlook(db: &ReadTransaction) -> Result<Outlook> {
    let sessions = Sessions::new(db);
    let mut outlook = Outlook::empty(sessions.retention()?);
    if outlook.pruning != Pruning::Off {
        sessions.scan(|_, chain| {
            if let Some(chain) = chain.filter(|chain| chain.kinship != Kinship::Subagent) {
                outlook.add(&sessions, chain)?;
            }
            Ok(())
        })?;
    }
    Ok(outlook)
}

/// The warning for an action that has just put these sessions in place, if Hermes will delete any. `done` is
/// what it did to them, such as "imported".
pub(crate) fn warning(writer: &Writer, ids: &[String], done: &str) -> Option<Error> {
    let outlook = writer.reader().with_kept().read(|db| {
        let sessions = Sessions::new(db);
        let mut outlook = Outlook::empty(sessions.retention()?);
        if outlook.pruning == Pruning::On {
            let found =
                ids.iter().filter_map(|id| sessions.by_id(id).transpose()).collect::<Result<Vec<_>>>()?;
            let chains = sessions.distinct_chains(found)?;
            let has_others = chains.iter().any(|chain| chain.kinship != Kinship::Subagent);
            for chain in chains.iter().filter(|chain| chain.kinship != Kinship::Subagent || !has_others) {
                outlook.add(&sessions, chain)?;
            }
        }
        Ok(outlook)
    });
    let outlook = outlook.ok().filter(|outlook| outlook.conversations > outlook.kept)?;
    let message = format!("of what was just {done}, {}", outlook.forecast(writer.clock()));
    Some(outlook.describe(writer.home(), writer.clock()).with_message(message))
}

fn has_current_copy(db: &ReadTransaction, chain: &Chain) -> Result<bool> {
    let Some(kept) = db.kept.filter(|_| chain.segments().iter().all(|segment| segment.kept != Kept::No))
    else {
        return Ok(false);
    };
    let sql = "SELECT (SELECT max(timestamp) FROM messages WHERE session_id = ?1), message_count FROM sessions WHERE id = ?1";
    let extent = |db: &ReadTransaction| {
        Ok::<_, Error>(
            db.first(sql, [&chain.tip().id], |row| (row.real(0), row.count(1)))?.unwrap_or_default(),
        )
    };
    let (copy, original) = (extent(kept)?, extent(db)?);
    Ok(copy.0 >= original.0 && copy.1 >= original.1)
}

impl Outlook {
    fn empty(retention: &Retention) -> Self {
        Self {
            pruning: retention.pruning,
            retention_days: retention.days,
            conversations: 0,
            due: 0,
            next_at: None,
            kept: 0,
            first_loss_at: None,
            settings_error: retention.settings_error.clone(),
            is_chosen: retention.is_chosen,
            spares_pins: retention.rule != Rule::ByStart,
        }
    }

    fn add(&mut self, sessions: &Sessions, chain: &Chain) -> Result<()> {
        let Some(at) = sessions.expiry(chain)? else { return Ok(()) };
        let earlier = |known: Option<f64>| Some(known.map_or(at, |earliest| earliest.min(at)));
        self.conversations += 1;
        if at <= sessions.db.now {
            self.due += 1;
        } else {
            self.next_at = earlier(self.next_at);
        }
        if has_current_copy(sessions.db, chain)? {
            self.kept += 1;
        } else {
            self.first_loss_at = earlier(self.first_loss_at);
        }
        Ok(())
    }

    /// How many go and when, as a clause: "Hermes will delete 3 conversations when it next starts".
    pub fn forecast(&self, clock: &Clock) -> String {
        let counted = |count| format!("{count} conversation{}", if count == 1 { "" } else { "s" });
        let later = self.conversations - self.due;
        let date = self.next_at.map(|at| {
            format!("{} {}", if later == 1 { "on" } else { "from" }, clock.local(at).strftime("%Y-%m-%d"))
        });
        let (who, start) = match self.pruning {
            Pruning::Off => return "Hermes deletes no conversation by itself".into(),
            Pruning::On => ("Hermes will", "when it next starts"),
            Pruning::AfterUpgrade => {
                ("after an upgrade to 0.21 or later, Hermes would", "at its first start")
            }
        };
        let copies = match self.kept {
            0 => String::new(),
            all if all == self.conversations => "; petasos keeps a copy of each".into(),
            some => format!("; petasos keeps a copy of {some} of them"),
        };
        let loss = match (self.due, date) {
            (0, None) => format!("{who} delete conversations that are idle for {} days", self.retention_days),
            (0, Some(date)) => format!("{who} delete {} {date}", counted(later)),
            (due, None) => format!("{who} delete {} {start}", counted(due)),
            (due, Some(date)) => format!("{who} delete {} {start}, and {later} more {date}", counted(due)),
        };
        loss + &copies
    }

    /// The forecast with its cause, and how to stop it.
    pub fn describe(&self, home: &Home, clock: &Clock) -> Error {
        let told = Error::new(ErrorKind::Expiring, self.forecast(clock));
        let days = self.retention_days;
        let which = match self.spares_pins {
            true => format!("are idle for {days} days"),
            false => format!("began over {days} days ago, even pinned ones"),
        };
        let cause = match self.pruning {
            Pruning::Off => return told.because("sessions.auto_prune is off"),
            Pruning::On => format!(
                "sessions.auto_prune is on, so once a day Hermes permanently deletes conversations that {which}, archived or not"
            ),
            Pruning::AfterUpgrade => format!(
                "those releases turn sessions.auto_prune on, which permanently deletes conversations that {which}"
            ),
        };
        if let Some(error) = &self.settings_error {
            return told
                .because(error)
                .with_hint(format!("correct that file, and run `{}`", stop_command(home)));
        }
        told.because(cause).with_hint(hint![
            Keep,
            " keeps copies; to stop Hermes from deleting, run `",
            stop_command(home),
            "`"
        ])
    }
}
