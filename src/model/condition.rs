//! The filter words that a field of [`Filter`] cannot hold: negations, alternatives, jobs and tools.

use serde::{Deserialize, Serialize};

use super::Filter;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Condition {
    pub(crate) is_negated: bool,
    pub(crate) any_of: Vec<Test>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Test {
    Meets(Box<Filter>),
    /// A cron job's id, or part of its name.
    Job(String),
    /// A tool's name, in any case.
    Tool(String),
}

impl Filter {
    /// This filter, with all the conditions of `other` as well.
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.conditions.push(Condition { is_negated: false, any_of: vec![Test::Meets(other.into())] });
        self
    }

    /// Whether it, or a part of it that is not negated, passes `test`.
    pub(crate) fn asks_for(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().any(|(is_negated, part)| !is_negated && part.asks_for(test))
    }

    /// Whether it, or any part of it, passes `test`.
    pub(crate) fn mentions(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().any(|(_, part)| part.mentions(test))
    }

    /// Every source that it names, negated or not.
    #[doc(hidden)]
    pub fn sources(&self) -> Vec<&str> {
        self.source.as_deref().into_iter().chain(self.parts().flat_map(|(_, part)| part.sources())).collect()
    }

    pub(crate) fn folders(&self) -> Vec<&std::path::Path> {
        self.cwd.as_deref().into_iter().chain(self.parts().flat_map(|(_, part)| part.folders())).collect()
    }

    fn parts(&self) -> impl Iterator<Item = (bool, &Self)> {
        self.conditions.iter().flat_map(|condition| {
            condition.any_of.iter().filter_map(|test| match test {
                Test::Meets(part) => Some((condition.is_negated, &**part)),
                _ => None,
            })
        })
    }
}
