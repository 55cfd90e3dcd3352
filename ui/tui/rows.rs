//! What the list pane shows: a list, the results of a search, or a family tree.

use std::sync::Arc;

use petasos::model::Conversation;
use petasos::query::search::{Hit, Matcher, Partial, Query, Sort};
use petasos::query::tree::Node;
use petasos::query::{Grouping, ListRequest, Order};
use petasos::service::questions::Step;
use petasos::service::{Call, Source, Sources, questions};
use petasos::{Error, Result};

use super::remote_answers::{Gathered, RemoteAnswers, SoFar};
use crate::leads::{self, Remedies};
use crate::wording;

#[derive(Clone, Debug)]
pub struct Row {
    pub conversation: Conversation,
    pub kind: RowKind,
    /// The words by which a search found it, if it is not an exact result.
    pub related_words: Option<Matcher>,
}

#[derive(Clone, Debug)]
pub enum RowKind {
    Plain,
    /// It stands for all runs of its cron job.
    Job,
    /// A search found it by this message, and by this many in all.
    Found(Box<Hit>, usize),
    /// One session of a family, with the ids of its first and last live message.
    Node(Box<Node>, Option<(i64, i64)>),
}

impl Row {
    pub fn is_job(&self) -> bool {
        matches!(self.kind, RowKind::Job)
    }

    /// The message at which its transcript opens, if not at either end.
    pub fn opens_at(&self) -> Option<i64> {
        match &self.kind {
            RowKind::Found(hit, _) => Some(hit.message_id),
            RowKind::Node(node, Some((first, _))) if node.id != self.conversation.root_id => Some(*first),
            RowKind::Plain | RowKind::Job
                if self.conversation.cron_job.is_some() && !self.conversation.running =>
            {
                self.conversation.last_message
            }
            _ => None,
        }
    }

    /// The message after which a branch of it starts, if not at the conversation's end.
    pub fn branches_at(&self) -> Option<i64> {
        match &self.kind {
            RowKind::Node(node, Some((_, last))) if node.id != self.conversation.id => Some(*last),
            _ => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct Rows {
    pub rows: Vec<Row>,
    /// Asking for more would give more.
    pub more: bool,
    /// How many there are, where the answer itself tells.
    pub total: Option<usize>,
    pub partial: Option<Partial>,
    /// The words that these rows were found by.
    pub matcher: Option<Matcher>,
    pub related_heading: String,
    /// What to tell of a search that has found nothing.
    pub leads: Vec<String>,
    /// What is missing from the rows or odd about them.
    pub warnings: Vec<Error>,
    /// The places whose rows have yet to come.
    pub awaited: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Arrangement {
    pub order: Order,
    pub grouping: Option<Grouping>,
}

/// What the list is to show.
#[derive(Clone)]
pub enum Contents {
    List(Box<ListRequest>),
    /// Reads with the same `id` go on where the last one stopped.
    Search {
        id: u64,
        query: Box<Query>,
        step: Step,
        /// Every profile there is.
        profiles: Sources,
        /// With any but the usual one, the results stand in that order and not by relevance.
        arrangement: Arrangement,
    },
    /// The family of this session.
    Family(Source, String),
}

impl Contents {
    /// Every conversation of it, with no job folded. Related results are guesses, and count only if there is no exact one.
    pub fn read_all(mut self, sources: &Sources, call: &mut Call) -> Result<Vec<Conversation>> {
        match &mut self {
            Self::List(request) => request.fold_cron = false,
            Self::Search { step, .. } => *step = Step::All,
            Self::Family(..) => {}
        }
        let rows = self.read(sources, None, None, call)?.rows;
        let has_exact = rows.iter().any(|row| row.related_words.is_none());
        Ok(rows
            .into_iter()
            .filter(|row| row.related_words.is_none() || !has_exact)
            .map(|row| row.conversation)
            .collect())
    }

    /// Up to `limit` rows. With `remote`, it waits for no other machine. This runs on a worker.
    pub fn read(
        self,
        sources: &Sources,
        limit: Option<usize>,
        remote: Option<&Arc<RemoteAnswers>>,
        call: &mut Call,
    ) -> Result<Rows> {
        Ok(match self {
            Self::List(request) => {
                let listing = ask(sources, questions::List { request: *request, limit }, remote, call)?;
                let rows = listing.answer.rows.into_iter().map(|listed| Row {
                    kind: if listed.folded { RowKind::Job } else { RowKind::Plain },
                    conversation: listed.conversation,
                    related_words: None,
                });
                let (more, warnings, awaited) = (listing.answer.more, listing.failures, listing.awaited);
                Rows { rows: rows.collect(), more, warnings, awaited, ..Rows::default() }
            }
            Self::Search { id, query, step, profiles, arrangement } => {
                let is_arranged = arrangement != Arrangement::default();
                let limit = limit.filter(|_| !is_arranged);
                let (matcher, ignored, sort) =
                    (Some(query.matcher.clone()), query.ignored.clone(), Sort::Relevance);
                let search =
                    questions::Search { id, query: *query.clone(), sort, hits: Some(1), limit, step };
                let mut found = ask(sources, search, remote, call)?;
                if is_arranged {
                    let exact = found.answer.rows.partition_point(|it| it.related_words.is_none());
                    let rows = &mut found.answer.rows[..exact];
                    arrangement.order.arrange(rows, arrangement.grouping, |it| &it.conversation);
                }
                let (total, partial) = (found.answer.total, found.answer.partial);
                let related_heading = wording::related_heading(&found.answer.corrections);
                let remedies = Remedies {
                    related: "As plain words it finds",
                    all_profiles: "/profile all searches them all",
                };
                let is_in_vain = total == 0
                    && !partial.is_some_and(Partial::is_under_way)
                    && found.awaited.is_empty()
                    && found.failures.is_empty();
                let leads = if is_in_vain {
                    leads::sentences(&query, sources, &profiles, &remedies, call)
                } else {
                    Vec::new()
                };
                let more = total > found.answer.rows.len() || matches!(partial, Some(Partial::Window { .. }));
                let rows = found.answer.rows.into_iter().map(|found| {
                    let kind =
                        found.hits.into_iter().next().map(|hit| RowKind::Found(hit.into(), found.hit_count));
                    Row {
                        kind: kind.unwrap_or(RowKind::Plain),
                        conversation: found.conversation,
                        related_words: found.related_words,
                    }
                });
                let warnings = [found.failures, ignored].concat();
                Rows {
                    rows: rows.collect(),
                    more,
                    total: Some(total),
                    partial,
                    matcher,
                    related_heading,
                    leads,
                    warnings,
                    awaited: found.awaited,
                }
            }
            Self::Family(source, name) => {
                let (family, details) = source.ask(questions::TreeRows { name }, call)?;
                let (warnings, total) = (wording::family_warnings(&family), Some(details.len()));
                let rows = family.nodes.into_iter().zip(details).map(|(node, (conversation, span))| Row {
                    conversation,
                    kind: RowKind::Node(node.into(), span),
                    related_words: None,
                });
                Rows { rows: rows.collect(), total, warnings, ..Rows::default() }
            }
        })
    }
}

fn ask<Q: Gathered>(
    sources: &Sources,
    question: Q,
    remote: Option<&Arc<RemoteAnswers>>,
    call: &mut Call,
) -> Result<SoFar<Q::Answer>> {
    match remote {
        Some(remote) => remote.gather(sources, question, call),
        None => sources.ask(question, call).map(SoFar::from),
    }
}
