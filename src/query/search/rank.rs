//! The order of results.

use std::cmp::{Ordering, Reverse};

use foldhash::{HashMap, HashMapExt};
use serde::{Deserialize, Serialize};

use crate::model::{Chain, DAY, Kinship, id};

/// Within one kind of evidence the newer comes first. These make a conversation count as newer.
const WHOLE_WORDS_BONUS: f64 = 30.0 * DAY;
const BONUS_PER_HIT: f64 = 3.0 * DAY;
pub(super) const HITS_THAT_COUNT: usize = 5;
/// Further runs of a cron job, and further conversations of an unattended source, go behind the rest.
pub(super) const RUNS_PER_JOB: usize = 2;
const UNATTENDED_PER_SOURCE: usize = 5;
/// Among equals, sources take turns of this many conversations.
const TURN: usize = 10;

/// What results are sorted by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Sort {
    #[default]
    Relevance,
    /// The last activity, newest first.
    Active,
}

/// Why a conversation was found, the best reason first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) enum Evidence {
    /// Words of the title, or a good part of an id.
    Name,
    Speech,
    /// The inside of a word of the title or the first prompt.
    PartOfName,
    NameWithTypo,
    /// A tool call, its output, or a summary.
    Work,
    /// A few characters of an id, or a match only as Hermes reads the query and the stored text.
    Loose,
    /// It does not meet the query word for word.
    Related,
}

/// All that the order of a conversation depends on. It compares across profiles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Standing {
    evidence: Evidence,
    score: f64,
    last_active: Option<f64>,
    source: String,
    job: Option<String>,
    unattended: bool,
    root_id: String,
}

impl Standing {
    pub(super) fn new(chain: &Chain, last_active: Option<f64>, best: (Evidence, bool), hits: usize) -> Self {
        let (root, (evidence, whole_words)) = (chain.root(), best);
        let bonus =
            BONUS_PER_HIT * hits.min(HITS_THAT_COUNT) as f64 + WHOLE_WORDS_BONUS * f64::from(whole_words);
        Self {
            evidence,
            score: last_active.unwrap_or(0.0) + bonus,
            last_active,
            source: root.source.clone(),
            job: id::cron_job(&root.id).map(Into::into),
            unattended: is_unattended(chain),
            root_id: root.id.clone(),
        }
    }

    /// Its score has taken into account whether a person took part.
    pub(super) fn related(chain: &Chain, last_active: Option<f64>, score: f64) -> Self {
        Self { score, ..Self::new(chain, last_active, (Evidence::Related, false), 0) }
    }

    pub(super) fn is_related(&self) -> bool {
        self.evidence == Evidence::Related
    }

    fn compare(&self, other: &Self, sort: Sort) -> Ordering {
        let key = |it: &Self| match sort {
            Sort::Relevance => (
                it.is_related(),
                Some((it.evidence, it.unattended && !it.is_related())),
                Reverse(Some(it.score)),
            ),
            Sort::Active => (it.is_related(), None, Reverse(it.last_active)),
        };
        key(self)
            .partial_cmp(&key(other))
            .unwrap_or(Ordering::Equal)
            .then_with(|| other.root_id.cmp(&self.root_id))
    }
}

/// No person took part.
pub(super) fn is_unattended(chain: &Chain) -> bool {
    chain.kinship == Kinship::Subagent || matches!(chain.root().source.as_str(), "cron" | "tool")
}

pub(super) fn sorted<T>(mut rows: Vec<T>, sort: Sort, standing: impl Fn(&T) -> &Standing) -> Vec<T> {
    rows.sort_by(|one, other| standing(one).compare(standing(other), sort));
    if sort == Sort::Active {
        return rows;
    }
    fn earlier<K: Eq + std::hash::Hash>(counts: &mut HashMap<K, usize>, key: K) -> usize {
        *counts.entry(key).and_modify(|count| *count += 1).or_default()
    }
    let (mut runs, mut unattended, mut turns) = (HashMap::new(), HashMap::new(), HashMap::new());
    let places = rows.iter().map(&standing).map(|it| {
        let crowds = it.job.as_ref().is_some_and(|job| earlier(&mut runs, job) >= RUNS_PER_JOB)
            || it.unattended && earlier(&mut unattended, &it.source) >= UNATTENDED_PER_SOURCE;
        let turn = earlier(&mut turns, (it.evidence, crowds, &it.source)) / TURN;
        (
            it.is_related(),
            it.evidence == Evidence::Loose,
            crowds,
            it.evidence,
            if it.is_related() { 0 } else { turn },
        )
    });
    let mut placed: Vec<_> = places.collect::<Vec<_>>().into_iter().zip(rows).collect();
    placed.sort_by_key(|(place, _)| *place);
    placed.into_iter().map(|(_, row)| row).collect()
}
