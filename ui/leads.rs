//! What to say when a search finds nothing: what was searched, and where there are matches after all.

use petasos::query::search::{Query, Sort};
use petasos::service::questions::{self, Step};
use petasos::service::{Call, Sources};

use crate::format::counted;

/// How the command line or the browser widens a search.
pub struct Remedies {
    pub related: &'static str,
    pub all_profiles: &'static str,
}

/// Whole sentences. Only the indexes are asked, so each count is a lower bound.
pub fn sentences(
    query: &Query,
    searched: &Sources,
    all: &Sources,
    remedies: &Remedies,
    call: &mut Call,
) -> Vec<String> {
    let mut count = |sources: Sources, mut query: Query| {
        query.quick = true;
        let question = questions::Search {
            id: 0,
            query,
            sort: Sort::Relevance,
            hits: Some(0),
            limit: Some(1),
            step: Step::All,
        };
        let total = sources.ask(question, call).map_or(0, |found| found.answer.total);
        (total > 0).then(|| counted(total as u64, "conversation"))
    };
    let names: Vec<_> = searched.iter().map(|source| source.place()).collect();
    let mut said = vec![format!(
        "The search covered the titles and messages of the {} {}{}.",
        if names.len() == 1 { "profile" } else { "profiles" },
        names.join(", "),
        if query.is_narrowed() { ", within the filters" } else { "" }
    )];
    if !query.related {
        let mut wider = query.clone();
        wider.related = true;
        said.extend(count(searched.clone(), wider).map(|found| format!("{} {found}.", remedies.related)));
    }
    if query.is_narrowed() {
        let found = count(searched.clone(), query.without_filters());
        said.extend(found.map(|found| format!("Without the filters it finds {found}.")));
    }
    for other in all.iter().filter(|source| searched.iter().all(|it| it.id != source.id)) {
        let found = count(Sources(vec![other.clone()]), query.clone());
        said.extend(
            found
                .map(|found| format!("It finds {found} in {}; {}.", other.in_words(), remedies.all_profiles)),
        );
    }
    said
}
