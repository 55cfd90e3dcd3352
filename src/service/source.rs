//! A source of conversations, and several of them taken as one.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::questions::{Merge, Question};
use super::{Call, Event, actions, questions};
use crate::model::{Conversation, Message, SourceId};
use crate::query::{Across, Extent, Named, Naming, across};
use crate::{Error, Result};

/// A group of operations that a source has or lacks as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Capability {
    Browse,
    Change,
    /// Running Hermes, or a turn.
    Chat,
    /// Checking, repairing, copying and shrinking the store itself.
    Maintain,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct About {
    pub id: SourceId,
    /// What people call it, such as its profile. Two sources can have the same name.
    pub name: String,
    /// The machine that has it, if that is another.
    pub host: Option<String>,
    pub capabilities: Vec<Capability>,
    /// Why it lacks the other capabilities.
    pub limit: Option<String>,
    pub home: PathBuf,
    pub store: PathBuf,
    /// The start of a command line that runs Hermes there, with a space at its end.
    pub hermes: String,
}

impl About {
    /// Its host and its name, as `move --to` takes them.
    pub fn place(&self) -> String {
        crate::model::place(self.host.as_deref(), &self.name)
    }

    /// The same within a sentence.
    pub fn in_words(&self) -> String {
        if self.host.is_some() { self.place() } else { format!("the profile {}", self.name) }
    }

    pub(super) fn wrong_answer(&self) -> Error {
        Error::damaged(format!("the answer from {} does not match the request", self.place()))
    }
}

/// A kind of source. It gets only the requests for which it has the capability.
pub trait Backend: Send + Sync {
    fn about(&self) -> &About;
    fn answer(&self, question: questions::Any, call: &mut Call) -> Result<questions::AnyAnswer>;
    fn perform(&self, action: actions::Any, call: &mut Call) -> Result<actions::AnyAnswer>;
}

/// A handle that can only ask. It is cheap to clone, and holds nothing open.
#[derive(Clone)]
pub struct Source(Arc<dyn Backend>);

impl Source {
    pub fn new(backend: impl Backend + 'static) -> Self {
        Self(Arc::new(backend))
    }

    pub fn ask<Q: Question>(&self, question: Q, call: &mut Call) -> Result<Q::Answer> {
        Q::answer_in(self.answer(question.into_any(), call)?).ok_or_else(|| self.wrong_answer())
    }

    /// The whole transcript at once, without the rows that Hermes keeps from people.
    pub fn messages(&self, row: &Conversation, call: &mut Call) -> Result<Vec<Message>> {
        const BATCH: usize = 500;
        let whole = questions::Outline { segments: row.segments.clone(), extent: Extent::Whole };
        let mut all = Vec::new();
        for batch in self.ask(whole, call)?.entries().chunks(BATCH) {
            all.extend(self.ask(questions::Messages { entries: batch.to_vec() }, call)?);
        }
        all.retain(|it| !it.hidden);
        Ok(all)
    }

    /// For a question that has come from elsewhere.
    pub fn answer(&self, question: questions::Any, call: &mut Call) -> Result<questions::AnyAnswer> {
        self.backend(question.needs())?.answer(question, call)
    }

    /// The refusal that a request which needs this would get.
    pub fn require(&self, needs: Capability) -> Result<()> {
        self.backend(needs).map(drop)
    }

    pub(super) fn backend(&self, needs: Capability) -> Result<&dyn Backend> {
        let refusal = || {
            self.limit
                .iter()
                .fold(Error::unsupported(format!("that cannot be done in {}", self.place())), Error::because)
        };
        self.capabilities.contains(&needs).then_some(&*self.0).ok_or_else(refusal)
    }
}

impl Deref for Source {
    type Target = About;

    fn deref(&self) -> &About {
        self.0.about()
    }
}

pub type BySource<T> = Vec<(Source, T)>;

#[derive(Clone, Default)]
pub struct Sources(pub Vec<Source>);

impl Deref for Sources {
    type Target = [Source];

    fn deref(&self) -> &[Source] {
        &self.0
    }
}

impl Sources {
    /// Asks those that have the capability. With only one, its failure is the failure of the whole.
    pub fn ask_each<Q: Question>(&self, question: Q, call: &mut Call) -> Result<Across<BySource<Q::Answer>>> {
        self.with_answers(&question, call, |answer| {
            self.each(Q::NEEDS, |source| Ok((source.clone(), answer(source)?)))
        })
    }

    /// Lends `work` the way to each source's answer. Other machines are all asked at once, while this one works.
    fn with_answers<Q: Question, T>(
        &self,
        question: &Q,
        call: &mut Call,
        work: impl FnOnce(&mut dyn FnMut(&Source) -> Result<Q::Answer>) -> T,
    ) -> T {
        std::thread::scope(|scope| {
            let start = |source: &Source| {
                let (asked, cancel) = (source.clone(), call.cancel.clone());
                let ask = move || {
                    let mut warnings = Vec::new();
                    let keep = |event| warnings.extend(matches!(event, Event::Warning(_)).then_some(event));
                    let answer = asked.ask(question.clone(), &mut Call::new(cancel, keep));
                    (answer, warnings)
                };
                (source.id.clone(), scope.spawn(ask))
            };
            let mut remote: HashMap<_, _> =
                self.iter().filter(|it| it.host.is_some() && self.len() > 1).map(start).collect();
            work(&mut |source| match remote.remove(&source.id) {
                Some(thread) => {
                    let (answer, warnings) =
                        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                    warnings.into_iter().for_each(&mut call.tell);
                    answer
                }
                None => source.ask(question.clone(), call),
            })
        })
    }

    /// Those of this machine.
    pub fn local(&self) -> Self {
        Self(self.iter().filter(|source| source.host.is_none()).cloned().collect())
    }

    pub fn span_machines(&self) -> bool {
        self.windows(2).any(|pair| pair[0].host != pair[1].host)
    }

    /// The same for several requests to each.
    pub fn each<T>(
        &self,
        needs: Capability,
        ask: impl FnMut(&Source) -> Result<T>,
    ) -> Result<Across<Vec<T>>> {
        let able = self.iter().filter(|source| self.len() == 1 || source.capabilities.contains(&needs));
        across::each(&able.cloned().collect::<Vec<_>>(), |source| source.in_words(), ask)
    }

    /// For a question beside the main one, which is the one to report a source that fails.
    pub fn ask_quietly<Q: Question>(&self, question: Q, call: &mut Call) -> BySource<Q::Answer> {
        self.ask_each(question, call).map_or(Vec::new(), |all| all.answer)
    }

    pub fn ask<Q: Merge>(&self, question: Q, call: &mut Call) -> Result<Across<Q::Answer>> {
        let parts = self.with_answers(&question, call, |answer| self.each(Q::NEEDS, answer))?;
        Ok(parts.map(|parts| question.merge(parts)))
    }

    /// The conversation that `name` stands for, in whichever source has it.
    pub fn find(&self, name: &str, naming: Naming, call: &mut Call) -> Result<(Source, Named)> {
        self.with_answers(&questions::Find { name: name.into(), naming }, call, |answer| {
            across::only_match(self, name, answer)
        })
    }

    pub fn holding(&self, row: &Conversation) -> Result<Source> {
        let source = self.iter().find(|source| source.id == row.origin).cloned();
        source.ok_or_else(|| Error::not_found(format!("the profile {} is not open", row.place())))
    }

    /// The ids of these conversations, source by source.
    pub fn group(&self, rows: &[Conversation]) -> Result<BySource<Vec<String>>> {
        let mut groups = BySource::<Vec<String>>::new();
        for row in rows {
            match groups.iter_mut().find(|(source, _)| source.id == row.origin) {
                Some((_, ids)) => ids.push(row.id.clone()),
                None => groups.push((self.holding(row)?, vec![row.id.clone()])),
            }
        }
        Ok(groups)
    }
}
