//! What the list pane shows: a list, the results of a search, or a family tree.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use petasos::model::Conversation;
use petasos::query::search::{Hit, Matcher, Partial, Query, Results, Search, Sort};
use petasos::query::tree::{self, Node};
use petasos::query::{self, ListRequest, Naming};
use petasos::store::Reader;
use petasos::{Error, Result};

#[derive(Clone, Debug)]
pub struct Row {
    pub conversation: Conversation,
    pub kind: RowKind,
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
    /// What is missing from the rows or odd about them.
    pub warnings: Vec<Error>,
}

/// Where the rows come from.
#[derive(Clone)]
pub enum Source {
    List(Box<ListRequest>),
    Search(Searches),
    /// The family of this session, in the only reader.
    Family(String),
}

/// One search in each profile. They go on where they stopped, and only the worker touches them.
#[derive(Clone)]
pub struct Searches {
    query: Arc<Query>,
    progress: Arc<Mutex<HashMap<String, Search>>>,
    /// The next step takes in older hits.
    pub widen: bool,
}

impl Searches {
    pub fn new(query: Query) -> Self {
        Self { query: query.into(), progress: Arc::default(), widen: false }
    }

    fn advance(&self, readers: &[Reader], limit: usize) -> Result<Rows> {
        let mut searches = self.progress.lock();
        let parts = query::across(readers, |reader| {
            let start = || Search::new(Query::clone(&self.query), Sort::Relevance, Some(1));
            let search = searches.entry(reader.home().profile().to_owned()).or_insert_with(start);
            if self.widen {
                search.widen();
            }
            search.advance(reader, Some(limit))
        })?;
        let results = Results::merge(parts.answer, Sort::Relevance, Some(limit));
        let more =
            results.total > results.rows.len() || matches!(results.partial, Some(Partial::Window { .. }));
        let rows = results.rows.into_iter().map(|found| Row {
            kind: found
                .hits
                .into_iter()
                .next()
                .map_or(RowKind::Plain, |hit| RowKind::Found(hit.into(), found.hit_count)),
            conversation: found.conversation,
        });
        let warnings = [parts.failures, self.query.ignored.clone()].concat();
        Ok(Rows {
            rows: rows.collect(),
            more,
            total: Some(results.total),
            partial: results.partial,
            matcher: Some(self.query.matcher.clone()),
            warnings,
        })
    }
}

impl Source {
    /// Up to `limit` rows. This runs on a worker.
    pub fn read(&self, readers: &[Reader], limit: usize) -> Result<Rows> {
        match self {
            Self::List(request) => {
                let listing = query::list_across(readers, request, Some(limit))?;
                let rows = listing.answer.rows.into_iter().map(|listed| Row {
                    kind: if listed.folded { RowKind::Job } else { RowKind::Plain },
                    conversation: listed.conversation,
                });
                Ok(Rows {
                    rows: rows.collect(),
                    more: listing.answer.more,
                    warnings: listing.failures,
                    ..Rows::default()
                })
            }
            Self::Search(searches) => searches.advance(readers, limit),
            Self::Family(id) => readers[0].visit(|visit| {
                let family = tree::family(visit, id)?;
                let (warnings, mut rows, mut conversations) =
                    (crate::wording::family_warnings(&family), Vec::new(), HashMap::new());
                for node in family.nodes {
                    if !conversations.contains_key(&node.conversation_id) {
                        let named = query::resolve(visit, &node.conversation_id, Naming::Plain)?;
                        conversations.insert(node.conversation_id.clone(), named.conversation);
                    }
                    let entries = query::live_entries(visit, &node.id)?;
                    let span =
                        entries.first().zip(entries.last()).map(|(first, last)| (first.id(), last.id()));
                    rows.push(Row {
                        conversation: conversations[&node.conversation_id].clone(),
                        kind: RowKind::Node(node.into(), span),
                    });
                }
                Ok(Rows { total: Some(rows.len()), rows, warnings, ..Rows::default() })
            }),
        }
    }
}
