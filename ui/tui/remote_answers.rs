//! What other machines have answered so far. Each is asked on a thread of its own, so no row waits for another
//! machine's.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use petasos::model::SourceId;
use petasos::query::Across;
use petasos::service::questions::{self, Merge, Step};
use petasos::service::{Call, Capability, Source, Sources, encode};
use petasos::{Cancel, Error, ErrorKind, Result};

/// After a change there, a host rests this many times as long as its last answer took.
const REST_FACTOR: u32 = 10;
const LONGEST_REST: Duration = Duration::from_secs(10);

const RETRY_INTERVAL: Duration = Duration::from_secs(2);

/// A question that fills a view.
pub trait Gathered: Merge<Answer: Clone + 'static> {
    /// What stays the same while the view is open. An earlier answer with this topic will do for the time being.
    fn topic(&self) -> Result<String> {
        encode(self)
    }

    fn limit(&self) -> Option<usize> {
        None
    }

    fn for_a_host(&self) -> Self {
        self.clone()
    }
}

impl Gathered for questions::List {
    fn topic(&self) -> Result<String> {
        encode(&self.request)
    }

    fn limit(&self) -> Option<usize> {
        self.limit
    }
}

impl Gathered for questions::Search {
    fn topic(&self) -> Result<String> {
        encode(&self.query)
    }

    fn limit(&self) -> Option<usize> {
        self.limit
    }

    /// Each step would cost a round trip.
    fn for_a_host(&self) -> Self {
        Self { step: Step::All, ..self.clone() }
    }
}

impl Gathered for questions::Activity {
    fn topic(&self) -> Result<String> {
        // `since` moves with the clock, and the periods differ by days.
        encode(&(&self.filter, (self.since / 3_600.0).floor()))
    }
}

impl Gathered for questions::Insights {}
impl Gathered for questions::Jobs {}
impl Gathered for questions::Stats {}
impl Gathered for questions::ToolUses {}

/// An answer, and what it lacks.
pub struct SoFar<T> {
    pub answer: T,
    pub failures: Vec<Error>,
    /// The places that have not answered yet.
    pub awaited: Vec<String>,
}

impl<T> From<Across<T>> for SoFar<T> {
    fn from(all: Across<T>) -> Self {
        Self { answer: all.answer, failures: all.failures, awaited: Vec::new() }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Age {
    Fresh,
    /// Its store has changed, and it is asked again after a rest.
    Behind,
    /// The user waits for a newer one.
    #[default]
    Outdated,
}

#[derive(Default)]
struct Slot {
    topic: String,
    limit: Option<usize>,
    age: Age,
    answer: Option<Result<Box<dyn Any + Send>>>,
    running: Option<Cancel>,
    rested_at: Option<Instant>,
}

#[derive(Default)]
pub struct RemoteAnswers {
    slots: Mutex<HashMap<(SourceId, TypeId), Slot>>,
    on_answer: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

impl RemoteAnswers {
    pub fn on_answer(&self, tell: impl Fn() + Send + Sync + 'static) {
        let _ = self.on_answer.set(Box::new(tell));
    }

    /// Of one source, or of all.
    pub fn age(&self, source: Option<&SourceId>, age: Age) {
        self.age_where(age, |(id, _)| source.is_none_or(|it| it == id));
    }

    pub fn age_of<Q: Gathered>(&self, age: Age) {
        self.age_where(age, |(_, kind)| *kind == TypeId::of::<Q>());
    }

    fn age_where(&self, age: Age, is_meant: impl Fn(&(SourceId, TypeId)) -> bool) {
        for (_, slot) in self.slots.lock().iter_mut().filter(|(key, _)| is_meant(key)) {
            slot.age = slot.age.max(age);
        }
    }

    /// With one machine there is nothing else to show, and this waits for it.
    pub fn gather<Q: Gathered>(
        self: &Arc<Self>,
        sources: &Sources,
        question: Q,
        call: &mut Call,
    ) -> Result<SoFar<Q::Answer>> {
        if !sources.span_machines() {
            return sources.ask(question, call).map(SoFar::from);
        }
        // The hosts work while this machine does.
        sources.iter().filter(|it| it.host.is_some()).try_for_each(|source| self.ask(source, &question))?;
        let mut awaited = Vec::new();
        let parts = sources.each(Capability::Browse, |source| {
            let part = match source.host {
                Some(_) => self.latest::<Q>(source),
                None => Some(source.ask(question.clone(), call)),
            };
            awaited.extend(part.is_none().then(|| source.place()));
            part.transpose()
        })?;
        Ok(SoFar {
            answer: question.merge(parts.answer.into_iter().flatten().collect()),
            failures: parts.failures,
            awaited,
        })
    }

    fn latest<Q: Gathered>(&self, source: &Source) -> Option<Result<Q::Answer>> {
        match self.slots.lock().get(&(source.id.clone(), TypeId::of::<Q>()))?.answer.as_ref()? {
            Ok(answer) => answer.downcast_ref().cloned().map(Ok),
            Err(error) => Some(Err(error.clone())),
        }
    }

    /// Unless the answer is there or on its way.
    fn ask<Q: Gathered>(self: &Arc<Self>, source: &Source, question: &Q) -> Result<()> {
        let (key, topic, mut slots) =
            ((source.id.clone(), TypeId::of::<Q>()), question.topic()?, self.slots.lock());
        let slot = slots.entry(key.clone()).or_default();
        slot.answer.take_if(|_| slot.topic != topic);
        let is_awaited = slot.topic != topic || slot.limit != question.limit() || slot.age == Age::Outdated;
        if !is_awaited && (slot.age == Age::Fresh || slot.running.is_some()) {
            return Ok(());
        }
        let (cancel, not_before) = (Cancel::default(), slot.rested_at.filter(|_| !is_awaited));
        slot.running.replace(cancel.clone()).inspect(|earlier| earlier.cancel());
        (slot.topic, slot.limit, slot.age) = (topic, question.limit(), Age::Fresh);
        let (all, source, question) = (self.clone(), source.clone(), question.for_a_host());
        std::thread::spawn(move || {
            not_before.inspect(|at| std::thread::sleep(at.saturating_duration_since(Instant::now())));
            let started = Instant::now();
            let answer = source.ask(question, &mut Call::new(cancel.clone(), drop));
            if let Some(slot) = all.slots.lock().get_mut(&key).filter(|_| !cancel.is_cancelled()) {
                let is_away = answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unreachable);
                let rest = if is_away {
                    RETRY_INTERVAL
                } else {
                    (started.elapsed() * REST_FACTOR).min(LONGEST_REST)
                };
                slot.age = slot.age.max(if is_away { Age::Behind } else { Age::Fresh });
                (slot.answer, slot.running) = (Some(answer.map(|it| Box::new(it) as _)), None);
                slot.rested_at = Some(Instant::now() + rest);
                all.on_answer.get().inspect(|tell| tell());
            }
        });
        Ok(())
    }
}
