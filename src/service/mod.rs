//! The one way in for both faces. Every operation is a typed request with a typed answer, and both can be
//! [encoded](encode). `docs/architecture.md` shows how to add one.
//!
//! Browsing holds a [`Catalog`] and the [`Source`]s that it lists, which only answer [questions]:
//!
//! ```
//! # use petasos::service::{Call, Service, Source, actions, questions};
//! fn browse(source: &Source, call: &mut Call) { let _ = source.ask(questions::PlanRepair {}, call); }
//! fn act(service: &Service, source: &Source, repair: actions::Repair, restore: actions::Restore, call: &mut Call) {
//!     let _ = (service.act(source, repair, call), service.act(source, restore, call));
//! }
//! ```
//!
//! A source takes no action, and gives nothing away that could:
//!
//! ```compile_fail,E0277
//! # use petasos::service::{Call, Source, actions};
//! fn browse(source: &Source, repair: actions::Repair, call: &mut Call) { let _ = source.ask(repair, call); }
//! ```
//! ```compile_fail,E0277
//! # use petasos::service::{Call, Source, actions};
//! fn browse(source: &Source, restore: actions::Restore, call: &mut Call) { let _ = source.ask(restore, call); }
//! ```
//! ```compile_fail,E0616
//! # use petasos::service::{Call, Source, actions};
//! fn browse(source: &Source, title: actions::SetTitle, call: &mut Call) {
//!     let _ = source.0.perform(actions::Any::SetTitle(title), call);
//! }
//! ```
//! ```compile_fail,E0423
//! fn browse(catalog: petasos::service::Catalog) { let _ = petasos::service::Service(catalog); }
//! ```
#![allow(clippy::exhaustive_enums, clippy::exhaustive_structs, clippy::large_enum_variant)]

/// Defines a struct for each request, and the enums `Any` and `AnyAnswer`, in which they reach a [`Backend`].
macro_rules! operations {
    ($kind:ident; $($(#[$doc:meta])* $needs:ident: $name:ident { $($field:ident: $type:ty),* } -> $answer:ty;)*) => {
        $($(#[$doc])*
        #[derive(Clone, Serialize, Deserialize)]
        pub struct $name { $(pub $field: $type),* }

        impl $kind for $name {
            type Answer = $answer;
            const NEEDS: Capability = Capability::$needs;

            fn into_any(self) -> Any { Any::$name(self) }

            fn answer_in(any: AnyAnswer) -> Option<$answer> {
                if let AnyAnswer::$name(answer) = any { Some(answer) } else { None }
            }
        })*

        #[derive(Serialize, Deserialize)]
        pub enum Any { $($name($name)),* }

        pub(super) const NAMES: &[&str] = &[$(stringify!($name)),*];

        impl Any {
            pub(super) fn name(&self) -> &'static str {
                match self { $(Self::$name(_) => stringify!($name)),* }
            }

            pub(super) fn needs(&self) -> Capability { match self { $(Self::$name(_) => Capability::$needs),* } }
        }

        #[derive(Debug, Serialize, Deserialize)]
        pub enum AnyAnswer { $($name($answer)),* }

        pub trait $kind: Clone + Serialize + Send + Sync + 'static {
            type Answer: Send;
            const NEEDS: Capability;
            fn into_any(self) -> Any;
            fn answer_in(any: AnyAnswer) -> Option<Self::Answer>;
        }
    };
}

pub mod actions;
mod call;
mod local;
pub mod questions;
pub mod remote;
mod source;
mod transfer;

use crate::action::cleanup::Plan;
use crate::{Error, Result};
use actions::Action;
pub use call::{Call, Event, Terminal};
pub use local::{Catalog, Chat, Choice, Prepared, Removing};
pub use source::{About, Backend, BySource, Capability, Source, Sources};

pub use crate::store::tuning::tune_process;
pub use crate::store::{Holder, JournalMode, Stamp};
pub use crate::wire::{decode, encode};

/// The right to change a source. A face keeps it away from all that only browses.
#[derive(Clone)]
pub struct Service(Catalog);

/// What an action did in several sources, and why it did not get through all of them.
pub struct InTurn<T> {
    pub done: BySource<T>,
    pub stopped: Option<Error>,
}

impl Service {
    /// `wait` is the longest wait for a busy store.
    pub fn new(home: crate::Home, wait: std::time::Duration, clock: crate::Clock) -> Self {
        Self(Catalog::new(home, wait, clock))
    }

    /// With a backup, which can only be read, as the current source.
    pub fn with_backup(&self, file: &std::path::Path) -> Result<Self> {
        self.0.with_backup(file).map(Self)
    }

    pub fn catalog(&self) -> &Catalog {
        &self.0
    }

    pub fn act<A: Action>(&self, source: &Source, action: A, call: &mut Call) -> Result<A::Answer> {
        A::answer_in(self.perform(source, action.into_any(), call)?).ok_or_else(|| source.wrong_answer())
    }

    /// For an action that has come from elsewhere.
    pub fn perform(
        &self,
        source: &Source,
        action: actions::Any,
        call: &mut Call,
    ) -> Result<actions::AnyAnswer> {
        source.backend(action.needs())?.perform(action, call)
    }

    /// Stops at the first failure, or at an answer for which `stopped` gives one. An error means that nothing
    /// was done.
    pub fn act_in_turn<A: Action>(
        &self,
        actions: impl IntoIterator<Item = (Source, A)>,
        stopped: fn(&A::Answer) -> Option<Error>,
        call: &mut Call,
    ) -> Result<InTurn<A::Answer>> {
        let mut all = InTurn { done: Vec::new(), stopped: None };
        for (source, action) in actions {
            match self.act(&source, action, call) {
                Ok(answer) => {
                    all.stopped = stopped(&answer);
                    all.done.push((source, answer));
                }
                Err(error) if all.done.is_empty() => return Err(error),
                Err(error) => all.stopped = Some(error),
            }
            if all.stopped.is_some() {
                break;
            }
        }
        Ok(all)
    }

    /// The plan to show before a removal and then to carry out. Interrupted work is finished first, so that its
    /// counts are true. A dry run asks [`questions::PlanRemoval`] alone.
    pub fn plan_removal(&self, source: &Source, choice: Choice, call: &mut Call) -> Result<Plan> {
        self.act(source, actions::Settle { choice: choice.clone() }, call)?;
        source.ask(questions::PlanRemoval { choice }, call)
    }
}

/// Runs `work` while this process holds no lock on any store. A process that stops itself must use this, or
/// Hermes would wait for it.
pub fn while_unlocked<T>(work: impl FnOnce() -> T) -> T {
    crate::store::Reader::while_unlocked(work)
}
