//! The `direct` engine: petasos calls an OpenAI-compatible endpoint, and saves the turn as Hermes would.

mod completion;
mod connection;
mod endpoint;
mod history;
mod http;
mod key;
mod lease;
mod options;
mod providers;
mod reasoning;
mod refusal;
mod route;
mod settings;

use rusqlite::ToSql;

use self::completion::Completion;
use self::endpoint::Endpoint;
use self::lease::Lease;
use super::engine::{after_asking, unanswered_prompt};
use super::{Account, Claim, Deadline, DirectOptions, Engine, Request, Usage, claim, usage};
use crate::store::Transaction;
use crate::{Environment, Home, Result};

pub(super) struct Direct<'a> {
    endpoint: Endpoint,
    prompt: &'a str,
}

impl<'a> Direct<'a> {
    pub(super) fn new(
        home: &Home,
        environment: &Environment,
        request: &'a Request,
        options: &DirectOptions,
    ) -> Result<Self> {
        Ok(Self { endpoint: Endpoint::choose(home, environment, request, options)?, prompt: &request.prompt })
    }

    fn ask_and_save(
        &self,
        claim: &Claim,
        lease: Option<&Lease>,
        deadline: &Deadline,
        account: &mut Account,
    ) -> Result<String> {
        let (writer, conversation) = (claim.writer, &claim.conversation);
        (account.model, account.provider) =
            (Some(self.endpoint.model.clone()), Some(self.endpoint.provider.clone()));
        if !claim.takes_our_messages {
            // This names the search index that is in the way.
            writer.transaction(|transaction| transaction.messages().map(drop))?;
        }
        let mut messages = writer.reader().read(|db| history::read(db, &conversation.id))?;
        if messages.last().is_some_and(|last| last.role == "user") {
            account.warn(unanswered_prompt());
        }
        history::say(&mut messages, "user", self.prompt);

        let (clock, mut completion) = (writer.clock(), Completion::default());
        let asked_at = clock.now();
        let call =
            http::Call { endpoint: &self.endpoint.ready(deadline)?, messages: &messages, deadline, clock };
        let outcome = call.run(&mut completion, account);
        completion.usage.api_calls = outcome.is_ok().then_some(1).or(completion.usage.api_calls);
        account.usage = completion.usage.clone();
        outcome.and_then(|()| completion.conclude())?;

        let save = |transaction: &Transaction| {
            let id = claim::live_end(transaction, conversation)?;
            lease.iter().try_for_each(|lease| lease.release(transaction))?;
            self.save(transaction, &id, asked_at, &completion).map(|()| id)
        };
        let saved = writer.transaction(save);
        account.session_id = Some(saved.map_err(|error| after_asking(error, "the turn was not saved"))?);
        Ok(completion.text)
    }

    fn save(
        &self,
        transaction: &Transaction,
        id: &str,
        asked_at: f64,
        completion: &Completion,
    ) -> Result<()> {
        let messages = transaction.messages()?;
        // Earlier releases replay by time, so the rows must not seem older than those before them.
        let latest = "SELECT max(timestamp) FROM messages WHERE session_id = ? AND timestamp < ? + 86400";
        let latest = transaction.first(latest, (id, asked_at), |row| row.get::<_, f64>(0).ok())?.flatten();
        let asked_at = asked_at.max(latest.unwrap_or(0.0));
        let answered_at = transaction.now.max(asked_at);
        messages.insert_text(id, "user", self.prompt, asked_at)?;
        messages.insert(&[
            ("session_id", &id),
            ("role", &"assistant"),
            ("content", &completion.text),
            ("reasoning", &Some(&completion.reasoning).filter(|reasoning| !reasoning.is_empty())),
            ("finish_reason", &"stop"),
            ("timestamp", &answered_at),
        ])?;
        self.count(transaction, id, &completion.usage)?;
        transaction.update_session(id, &[("last_activity_at", &answered_at)])
    }

    fn count(&self, transaction: &Transaction, id: &str, usage: &Usage) -> Result<()> {
        let counts = usage.counts().map(|count| count as i64);
        let mut counters: Vec<_> =
            Usage::COUNTERS.into_iter().zip(&counts).map(|(a, b)| (a, b as &dyn ToSql)).collect();
        // Hermes' own turns add to the estimate, which an actual cost of this turn alone would hide.
        counters
            .extend(usage.estimated_cost_usd.iter().map(|cost| ("estimated_cost_usd", cost as &dyn ToSql)));
        let add = |name: &str| format!("{name} = coalesce({name}, 0) + ?");
        let (model, provider, address) =
            (&self.endpoint.model, &self.endpoint.provider, self.endpoint.address());
        let route: [(&str, &dyn ToSql); 3] =
            [("model", model), ("billing_provider", provider), ("billing_base_url", &address)];

        let added = counters
            .iter()
            .chain(&[("message_count", &2 as &dyn ToSql)])
            .map(|(name, n)| (*name, add(name), *n));
        // A session keeps the model that it began with.
        let kept = route.iter().map(|(name, value)| (*name, format!("{name} = coalesce({name}, ?)"), *value));
        let changes = added.chain(kept).filter(|(name, ..)| transaction.schema.sessions.has(name));
        let (changes, mut values): (Vec<_>, Vec<_>) =
            changes.map(|(_, change, value)| (change, value)).unzip();
        values.push(&id);
        transaction.execute(
            &format!("UPDATE sessions SET {} WHERE id = ?", changes.join(", ")),
            values.as_slice(),
        )?;

        if usage::has_usage_by_model(transaction)? {
            let stamps: [(&str, &dyn ToSql); 3] =
                [("session_id", &id), ("first_seen", &transaction.now), ("last_seen", &transaction.now)];
            let (names, values): (Vec<_>, Vec<_>) =
                stamps.iter().chain(&route).chain(&counters).copied().unzip();
            let sums = counters
                .iter()
                .map(|(name, _)| format!("{name} = {name} + excluded.{name}"))
                .collect::<Vec<_>>()
                .join(", ");
            let sql = format!(
                "INSERT INTO session_model_usage ({}) VALUES ({})
                 ON CONFLICT DO UPDATE SET last_seen = excluded.last_seen, {sums}",
                names.join(", "),
                vec!["?"; names.len()].join(", ")
            );
            transaction.execute(&sql, values.as_slice())?;
        }
        Ok(())
    }
}

impl Engine for Direct<'_> {
    fn answer(&self, claim: &Claim, deadline: &Deadline, account: &mut Account) -> Result<String> {
        let Some(lease) = Lease::take(claim)? else {
            return self.ask_and_save(claim, None, deadline, account);
        };
        let outcome = lease.kept_during(claim, || self.ask_and_save(claim, Some(&lease), deadline, account));
        if outcome.is_err() {
            // A lease that stays ends with this process, or expires.
            let _ = claim.writer_to_finish().transaction(|transaction| lease.release(transaction));
        }
        outcome
    }
}
