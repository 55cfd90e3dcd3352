//! The filter words that a field of [`Filter`] cannot hold: negations, alternatives, jobs, tools, files and commands.

use serde::{Deserialize, Serialize};

use super::{Archived, Bounds, Filter};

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
    /// It changed this file, or one in this folder.
    Edited(String),
    /// It ran a command with this text in it.
    Ran(String),
}

impl Test {
    /// As a filter word, or several.
    pub(crate) fn words(&self) -> String {
        match self {
            Self::Meets(filter) => filter.words().join(" "),
            Self::Job(job) => format!("job:{job}"),
            Self::Tool(tool) => format!("tool:{tool}"),
            Self::Edited(path) => format!("edited:{path}"),
            Self::Ran(text) => format!("ran:{text}"),
        }
    }
}

impl Filter {
    /// Its conditions, as far as filter words can say them, apart from those on time.
    #[doc(hidden)]
    pub fn words(&self) -> Vec<String> {
        let folder = self.cwd.as_ref().map(|path| path.display().to_string());
        let texts = [
            ("source", &self.source),
            ("job", &self.cron_job),
            ("model", &self.model),
            ("title", &self.title),
            ("branch", &self.git_branch),
            ("in", &folder),
        ];
        let mut words: Vec<_> =
            texts.iter().filter_map(|(name, value)| Some(format!("{name}:{}", value.as_ref()?))).collect();
        words.extend(self.tags.iter().map(|tag| format!("tag:{tag}")));
        // A strict limit is held as the next number, which has many more digits.
        let limit = |sign: &str, dollars: f64, typed: f64| match typed.to_string().len()
            < dollars.to_string().len()
        {
            true => format!("cost:{sign}{typed}"),
            false => format!("cost:{sign}={dollars}"),
        };
        words.extend(self.cost_usd.min.map(|it| limit(">", it, it.next_down())));
        words.extend(self.cost_usd.max.map(|it| limit("<", it, it.next_up())));
        let states = [
            ("pinned", self.pinned == Some(true)),
            ("archived", self.archived == Archived::Only),
            ("kept", self.kept),
            ("running", self.running),
            ("failed", self.failed),
        ];
        words.extend(states.iter().filter(|(_, is_asked)| *is_asked).map(|(state, _)| format!("is:{state}")));
        for condition in &self.conditions {
            let mut tests = condition.any_of.iter().map(Test::words);
            let first = tests.next().unwrap_or_default();
            let word = tests
                .fold(first, |all, next| format!("{all},{}", next.split_once(':').unwrap_or_default().1));
            words.extend(
                (!word.is_empty()).then(|| format!("{}{word}", if condition.is_negated { "-" } else { "" })),
            );
        }
        words
    }

    /// Whether it asks for nothing but conversations that are in some state, such as pinned or failed, or are not.
    pub(crate) fn tests_only_states(&self) -> bool {
        let mut tests = self.conditions.iter().flat_map(|it| &it.any_of);
        !Self { conditions: Vec::new(), running: false, failed: false, ..self.clone() }.has_conditions()
            && tests.all(|test| matches!(test, Test::Meets(part) if part.tests_only_states()))
    }

    /// The negated tests that hold a name, in which a slip would rule out nothing.
    pub(crate) fn negated_names(&self) -> Vec<&Test> {
        let has_name = |test: &&Test| match test {
            Test::Meets(part) => {
                !part.kept && part.cost_usd == Bounds::default() && !part.tests_only_states()
            }
            _ => true,
        };
        let own =
            self.conditions.iter().filter(|it| it.is_negated).flat_map(|it| &it.any_of).filter(has_name);
        own.chain(self.parts().flat_map(|(_, part)| part.negated_names())).collect()
    }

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
