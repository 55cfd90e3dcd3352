//! What to do next about an error or a finding.

use serde::{Deserialize, Serialize};

/// Something that petasos itself offers. The command line and the browser each have their words for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NextStep {
    Doctor,
    Repair,
    /// A repair that goes ahead where other processes cannot be seen.
    ForcedRepair,
    UseDeleteMode,
    Relocate,
    WaitLonger,
    FreeSpace,
    Keep,
}

impl NextStep {
    /// The words of the command line.
    pub fn in_shell(self) -> &'static str {
        match self {
            Self::Doctor => "`petasos doctor`",
            Self::Repair => "`petasos repair`",
            Self::ForcedRepair => "`petasos repair --force`",
            Self::UseDeleteMode => "`petasos set-journal-mode delete`",
            Self::Relocate => "`petasos relocate DIR`",
            Self::Keep => "`petasos keep`",
            Self::WaitLonger => ", or wait longer with --wait SECONDS",
            Self::FreeSpace => "free some disk space, then try again",
        }
    }
}

/// A clause of advice, in which some parts are a [`NextStep`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hint(Vec<(String, Option<NextStep>)>);

impl Hint {
    /// The clause, with `word` for each step.
    pub fn worded(&self, word: impl Fn(NextStep) -> &'static str) -> String {
        self.0.iter().flat_map(|(text, step)| [text.as_str(), step.map_or("", &word)]).collect()
    }

    pub fn offers(&self, step: NextStep) -> bool {
        self.0.iter().any(|(_, offered)| *offered == Some(step))
    }

    pub(crate) fn join(parts: impl IntoIterator<Item = Self>) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }
}

impl<T: Into<String>> From<T> for Hint {
    fn from(text: T) -> Self {
        Self(vec![(text.into(), None)])
    }
}

impl From<NextStep> for Hint {
    fn from(step: NextStep) -> Self {
        Self(vec![(String::new(), Some(step))])
    }
}

/// Joins texts, steps and other hints: `hint!["put it back, or run ", Doctor]`.
macro_rules! hint {
    ($($part:expr),+ $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::NextStep::*;
        $crate::Hint::join([$($crate::Hint::from($part)),+])
    }};
}
