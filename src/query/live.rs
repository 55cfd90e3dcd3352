//! What each conversation is doing now, for lists. The signs are read once for all rows.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::ending::Last;
use super::running::{self, field_of, has_died, local_pid};
use super::{Sessions, open_chats};
use crate::Result;
use crate::model::{Chain, Live, RECENT_SECONDS, id};
use crate::platform::processes;
use crate::store::{
    Cells, Feature, Holders, LEASES_FIRST_TURNS_FROM, Location, ReadTransaction, TAKES_LEASES_FROM, holders,
};

/// The turns during which the store's Hermes holds a lease. Any other must be guessed.
#[derive(Clone, Copy, PartialEq)]
enum Leased {
    NoTurn,
    AllButTheFirst,
    EveryTurn,
}

pub(super) struct Signs {
    /// By session, with the time at which each lapses.
    held: HashMap<String, (Live, f64)>,
    leased: Leased,
    has_own_turns: bool,
    holders: OnceCell<Holders>,
}

impl Signs {
    /// A table that cannot be read, as in a newer schema, must not hide the list.
    fn read(db: &ReadTransaction) -> Self {
        let mut held = HashMap::new();
        let is_live = !db.home.reads_backup() && !db.home.is_kept();
        for chat in open_chats::all(db.home) {
            held.insert(
                chat.session,
                (Live { surface: chat.surface, pid: Some(chat.pid), ..Live::default() }, f64::MAX),
            );
        }
        for (table, column) in running::WORK_QUEUES {
            let sql = format!("SELECT {column} FROM {table} WHERE status != 'terminal'");
            let queued = db.schema.has_table(table).then(|| db.all(&sql, [], |row| row.text(0)).ok());
            for id in queued.flatten().into_iter().flatten().flatten() {
                held.insert(id, (Live { working: true, ..Live::default() }, f64::MAX));
            }
        }
        for (feature, table, key, step) in [
            (Feature::TurnLeases, "session_turn_leases", "conversation_id", None),
            (Feature::CompressionLocks, "compression_locks", "session_id", Some("compressing the history")),
        ] {
            let sql = format!("SELECT {key}, holder, expires_at FROM {table} WHERE expires_at > ?");
            let read = |row: &rusqlite::Row| Some((row.text(0)?, row.text(1)?, row.real(2)?));
            let leases = db.schema.has(feature).then(|| db.all(&sql, [db.now], read).ok()).flatten();
            for (id, holder, until) in
                leases.into_iter().flatten().flatten().filter(|(_, holder, _)| !has_died(holder))
            {
                let surface = field_of(&holder, "platform").unwrap_or_default().to_owned();
                let live = Live {
                    working: true,
                    surface,
                    pid: local_pid(&holder),
                    step: step.map(Into::into),
                    ..Live::default()
                };
                held.insert(id, (live, until));
            }
        }
        held.retain(|_, _| is_live);
        let has_own_turns =
            is_live && db.home.own_path("locks").read_dir().is_ok_and(|mut locks| locks.next().is_some());
        let leased = match db.version().ok().flatten() {
            _ if !is_live => Leased::EveryTurn,
            Some(LEASES_FIRST_TURNS_FROM..) => Leased::EveryTurn,
            Some(TAKES_LEASES_FROM..) => Leased::AllButTheFirst,
            _ => Leased::NoTurn,
        };
        Self { held, leased, has_own_turns, holders: OnceCell::new() }
    }

    /// Whether the session is known to run. Any other that does was active in the last ten minutes, or is a cron run.
    pub(super) fn has(&self, session: &str) -> bool {
        self.held.contains_key(session)
    }
}

impl Sessions<'_> {
    pub(super) fn signs(&self) -> &Signs {
        self.signs.get_or_init(|| Signs::read(self.db))
    }

    pub(super) fn live(&self, chain: &Chain) -> Result<Option<Live>> {
        let Some((mut live, until)) = self.sign_of(chain)? else { return Ok(None) };
        self.db.state.inspect(|state| state.watched.note(live.pid, until));
        let last = self.last(chain)?;
        live.working |= live.guessed && matches!(last, Last::Unanswered(_));
        live.since = last.message().and_then(|message| message.timestamp).or(chain.last_start());
        if live.surface.is_empty() {
            live.surface.clone_from(&chain.root().source);
        }
        if live.working && live.step.is_none() {
            live.step = Some(last.step());
        }
        Ok(Some(live))
    }

    fn sign_of(&self, chain: &Chain) -> Result<Option<(Live, f64)>> {
        let (signs, root, tip) = (self.signs(), chain.root(), chain.tip());
        let held = chain.segments().iter().filter_map(|segment| signs.held.get(&segment.id));
        if let Some((live, until)) = held.max_by_key(|(live, _)| live.working) {
            // A chat that is only known to be open can be in a turn that has no lease.
            let guess = if live.working { None } else { self.guess(chain)? };
            let until = guess.as_ref().map_or(*until, |(_, until)| *until);
            return Ok(Some((Live { guessed: guess.is_some(), ..live.clone() }, until)));
        }
        if tip.ended || tip.is_only_kept() || self.db.home.reads_backup() {
            return Ok(None);
        }
        let at_work = |surface: &str, pid, until| {
            Some((Live { working: true, surface: surface.into(), pid, ..Live::default() }, until))
        };
        if signs.has_own_turns && running::is_in_our_turn(self.db.home, &root.id) {
            // The lock goes with no change to the store, so it is looked at again soon.
            return Ok(at_work("petasos", None, self.db.now + 2.0));
        }
        if let Some(pid) = self.recorded_runner(chain) {
            return Ok(at_work("cron", Some(pid), f64::MAX).filter(|_| processes::is_alive_since(pid, None)));
        }
        self.guess(chain)
    }

    fn guess(&self, chain: &Chain) -> Result<Option<(Live, f64)>> {
        if self.signs().leased == Leased::EveryTurn {
            return Ok(None);
        }
        let root = chain.root();
        let last_used =
            self.last_used(chain)?.filter(|at| Some(*at) >= root.started_at.map(|start| start - 60.0));
        let Some(until) = last_used.map(|at| at + RECENT_SECONDS).filter(|until| *until > self.db.now) else {
            return Ok(None);
        };
        let user = self
            .possible_user(chain)?
            .filter(|_| !running::was_last_used_by_us(self.db.home, &root.id, last_used));
        Ok(user.map(|pid| (Live { guessed: true, pid, ..Live::default() }, until)))
    }

    /// The live process that works on this cron run.
    pub(crate) fn cron_runner(&self, chain: &Chain) -> Option<u32> {
        self.recorded_runner(chain).filter(|pid| processes::is_alive_since(*pid, None))
    }

    fn recorded_runner(&self, chain: &Chain) -> Option<u32> {
        let root = Some(chain.root()).filter(|_| !chain.tip().ended)?;
        let (job, start) = id::cron_job(&root.id).zip(root.started_at)?;
        self.cron().executions_of(job).iter().rfind(|it| it.covers(start))?.runner
    }

    /// `Some` if a process that leaves no sign could be using the conversation, with its id if it can be seen.
    pub(super) fn possible_user(&self, chain: &Chain) -> Result<Option<Option<u32>>> {
        if chain.tip().ended || !self.would_lack_a_lease(chain)? {
            return Ok(None);
        }
        let holders = self.signs().holders.get_or_init(|| {
            let Ok(Some(store)) = Location::find(&self.db.home.store_path()) else {
                return Holders::default();
            };
            let found = holders::here(&store);
            Holders { unknown: found.unknown.or(store.mount().is_network().then(String::new)), ..found }
        });
        let could_be = |pid: &u32| !(chain.root().is_from_terminal() && processes::is_gateway(*pid));
        let others = holders.seen.iter().filter(|holder| holder.name.as_deref() != Some("petasos"));
        Ok(others
            .map(|holder| holder.pid)
            .find(could_be)
            .map(Some)
            .or(holders.unknown.as_ref().map(|_| None)))
    }

    fn would_lack_a_lease(&self, chain: &Chain) -> Result<bool> {
        let second_prompt = "SELECT 1 FROM messages WHERE session_id = ? AND role = 'user' LIMIT 1 OFFSET 1";
        Ok(match self.signs().leased {
            Leased::NoTurn => true,
            Leased::AllButTheFirst => {
                matches!(self.last(chain)?, Last::Unanswered(_))
                    && !self.rows_of(chain.root()).exists(second_prompt, [&chain.root().id])?
            }
            Leased::EveryTurn => false,
        })
    }
}
