//! Asking for names and asking the indexes ahead of their turn, on two threads.

use parking_lot::Mutex;

use super::gather::WINDOW;
use super::indexes::{self, Question, Reply};
use super::matcher::Matcher;
use super::names::{self, Named};
use super::plan::{self, Pass};
use super::position::{Position, more, questions};
use super::results::Gap;
use crate::Result;
use crate::store::ReadTransaction;

/// What the indexes have answered in this read, and the search has not come to yet.
pub(super) struct Replies {
    asked: Vec<(Question, Reply)>,
    audit: Option<Option<Gap>>,
}

enum Errand {
    Names,
    Ask(Question),
    /// This and the audit are of later passes, to which only a rare word is sure to come.
    AskIfRare(Question),
    AuditIfRare,
}

enum Done {
    Names(Vec<Named>),
    Asked(Question, Reply),
    Audited(Option<Gap>),
    Nothing,
}

/// The cheapest lookup tells whether a word is too rare to fill the window. The first thread to need that asks.
struct Rarity {
    question: Option<Question>,
    reply: Mutex<Option<Reply>>,
}

impl Rarity {
    fn is_rare(&self, db: &ReadTransaction) -> Result<bool> {
        let Some(question) = &self.question else { return Ok(false) };
        let mut reply = self.reply.lock();
        if reply.is_none() {
            *reply = Some(question.ask(db, false)?);
        }
        Ok(matches!(&*reply, Some(Ok(ids)) if (1..WINDOW).contains(&ids.len())))
    }
}

impl Errand {
    /// All that a search asks at its start, the longest first. Only a step that may `run_on` comes to later passes.
    fn at_start(position: &Position, run_on: bool) -> Vec<Self> {
        let sizes = std::iter::successors(Some(position.suggestions), |most| Some(more(*most)));
        let passes = position.passes.iter().zip(sizes).take(if run_on { usize::MAX } else { 1 });
        let mut errands = Vec::new();
        for (place, (pass, most)) in passes.enumerate() {
            let ask = if place == 0 { Self::Ask } else { Self::AskIfRare };
            match pass {
                Pass::Indexed(lookups) => errands.extend(questions(lookups, i64::MAX, most).map(ask)),
                Pass::Audit => errands.push(Self::AuditIfRare),
                Pass::Scan(_) => {}
            }
        }
        errands
    }

    fn run(&self, db: &ReadTransaction, matcher: &Matcher, rarity: &Rarity) -> Result<Done> {
        Ok(match self {
            Self::Names => Done::Names(names::matching(db, matcher)?),
            Self::AskIfRare(_) | Self::AuditIfRare if !rarity.is_rare(db)? => Done::Nothing,
            Self::Ask(question) | Self::AskIfRare(question) => {
                Done::Asked(question.clone(), question.ask(db, rarity.is_rare(db)?)?)
            }
            Self::AuditIfRare => Done::Audited(indexes::audit(db)?),
        })
    }
}

impl Replies {
    /// Finds the matching names if they are `wanted`, and at the start of a search asks the indexes meanwhile.
    pub(super) fn ahead(
        db: &ReadTransaction,
        matcher: &Matcher,
        position: &Position,
        run_on: bool,
        wanted: bool,
    ) -> Result<(Vec<Named>, Self)> {
        let lookup = plan::whole_words(matcher);
        let question = lookup.map(|lookup| Question { lookup, below: i64::MAX, most: position.suggestions });
        let rarity = Rarity { question, reply: Mutex::default() };
        let mut errands = Vec::from_iter(wanted.then_some(Errand::Names));
        if position.is_at_start() {
            errands.extend(Errand::at_start(position, run_on));
            errands.retain(|it| !matches!(it, Errand::Ask(asked) if Some(asked) == rarity.question.as_ref()));
        }
        let done = db.share_out(&errands, errands.len() > 1, |db, turns| {
            turns.map(|errand| errand.run(db, matcher, &rarity)).collect()
        })?;
        let asked = Vec::from_iter(rarity.question.zip(rarity.reply.into_inner()));
        let (mut named, mut replies) = (Vec::new(), Self { asked, audit: None });
        for done in done {
            match done {
                Done::Names(found) => named = found,
                Done::Asked(question, reply) => replies.asked.push((question, reply)),
                Done::Audited(gap) => replies.audit = Some(gap),
                Done::Nothing => {}
            }
        }
        Ok((named, replies))
    }

    pub(super) fn to(&mut self, db: &ReadTransaction, question: &Question) -> Result<Reply> {
        match self.asked.iter().position(|(asked, _)| asked == question) {
            Some(at) => Ok(self.asked.swap_remove(at).1),
            None => question.ask(db, false),
        }
    }

    pub(super) fn audit(&self, db: &ReadTransaction) -> Result<Option<Gap>> {
        self.audit.map_or_else(|| indexes::audit(db), Ok)
    }
}
