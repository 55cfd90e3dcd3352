//! What a check reports, and the fixes that it can ask for.

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Hint, NextStep};

/// How grave a finding is, the mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(clippy::exhaustive_enums, reason = "scripts and screens rely on this scale")]
pub enum Severity {
    Ok,
    Info,
    Warning,
    /// Conversations are hidden or in danger, or Hermes cannot save.
    Error,
}

/// One step of a repair. They are made in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fix {
    RollBack,
    RefillFromLog,
    DropDuplicates,
    Salvage,
    Reindex,
    AddPlaceholders,
    DetachChildren,
    WrapSettings,
    RebuildSearch,
    Checkpoint,
    LeaveWal,
    ClearPromptKeys,
    FinishInterrupted,
    DropStrayRows,
    Recount,
    MendKeptStore,
}

impl Fix {
    /// What it does, as a phrase that starts with a verb.
    pub fn describe(self) -> &'static str {
        match self {
            Self::RollBack => "undo the interrupted write",
            Self::RefillFromLog => "refill the file from its WAL",
            Self::DropDuplicates => "remove the duplicate definitions",
            Self::Salvage => "salvage the store page by page",
            Self::Reindex => "rebuild the indexes",
            Self::AddPlaceholders => "add placeholder sessions",
            Self::DetachChildren => "cut the broken links to parents",
            Self::WrapSettings => "wrap the unreadable settings in valid JSON",
            Self::RebuildSearch => "rebuild the search indexes",
            Self::Checkpoint => "checkpoint the WAL",
            Self::LeaveWal => "convert to DELETE mode",
            Self::ClearPromptKeys => "clear the references to lost system prompts",
            Self::FinishInterrupted => "finish the interrupted delete or undo",
            Self::DropStrayRows => "remove the rows that belong to no session",
            Self::Recount => "count the messages again",
            Self::MendKeptStore => "back up and repair the kept store",
        }
    }

    /// Whether it is one of SQLite's own atomic operations, which needs no copy to be tried on.
    pub(super) fn is_in_place(self) -> bool {
        matches!(
            self,
            Self::RollBack
                | Self::Checkpoint
                | Self::LeaveWal
                | Self::FinishInterrupted
                | Self::MendKeptStore
        )
    }

    /// Whether it needs Hermes' store to itself, and a backup of it.
    #[doc(hidden)]
    pub fn needs_the_store(self) -> bool {
        !matches!(self, Self::FinishInterrupted | Self::MendKeptStore)
    }
}

/// One thing that a check found, good or bad.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The check that made it, such as `structure`. `docs/repair.md` lists them.
    #[serde(deserialize_with = "crate::wire::name")]
    pub check: crate::wire::Name,
    pub severity: Severity,
    pub message: String,
    pub cause: Option<String>,
    /// The one remedy that fits.
    pub hint: Option<String>,
    /// Whether a repair mends it.
    pub fixable: bool,
    /// Whether conversations are lost, or could be.
    pub at_risk: bool,
    pub mend: Option<Fix>,
    /// `hint`, for the caller to word.
    #[serde(skip_serializing_if = "crate::wire::is_internal")]
    pub advice: Hint,
}

impl Finding {
    fn new(check: &'static str, severity: Severity, message: String) -> Self {
        let (cause, hint, mend, advice) = Default::default();
        Self { check, severity, message, cause, hint, fixable: false, at_risk: false, mend, advice }
    }

    pub(super) fn ok(check: &'static str, message: impl Into<String>) -> Self {
        Self::new(check, Severity::Ok, message.into())
    }

    pub(super) fn info(check: &'static str, message: impl Into<String>) -> Self {
        Self::new(check, Severity::Info, message.into())
    }

    pub(super) fn warning(check: &'static str, message: impl Into<String>) -> Self {
        Self::new(check, Severity::Warning, message.into())
    }

    pub(super) fn error(check: &'static str, message: impl Into<String>) -> Self {
        Self::new(check, Severity::Error, message.into())
    }

    /// An error's own words, as a finding.
    pub(super) fn of(check: &'static str, severity: Severity, error: &Error) -> Self {
        Self::new(check, severity, error.message().into())
            .because(sqlite_says(error))
            .with_hint(error.advice().clone())
    }

    /// The message, followed by its cause.
    pub(super) fn in_full(&self) -> String {
        self.cause.as_ref().map_or(self.message.clone(), |cause| format!("{}: {cause}", self.message))
    }

    pub(super) fn because(self, cause: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    pub(super) fn with_hint(self, hint: impl Into<Hint>) -> Self {
        let advice = hint.into();
        Self { hint: Some(advice.worded(NextStep::in_shell)).filter(|it| !it.is_empty()), advice, ..self }
    }

    /// Takes the error as the cause, and its hint too unless that only leads back here.
    pub(super) fn explained_by(self, error: &Error) -> Self {
        let advice = Some(error.advice().clone()).filter(|advice| !advice.offers(NextStep::Doctor));
        self.because(error.to_string()).with_hint(advice.unwrap_or_default())
    }

    pub(super) fn fixed_by(self, fix: Fix) -> Self {
        let hint = hint!["run ", Repair, ", which will ", fix.describe()];
        Self { fixable: true, mend: Some(fix), ..self.with_hint(hint) }
    }

    pub(super) fn at_risk(self) -> Self {
        Self { at_risk: true, ..self }
    }

    /// The error with which a command ends that leaves this in the store. It has no cause yet.
    pub fn to_error(&self) -> Error {
        let kind = match self.check {
            "file-system" => ErrorKind::WalUnsupported,
            "owners" => ErrorKind::Permission,
            "schema" if !self.fixable => ErrorKind::NeedsMigration,
            "file" | "space" if !self.fixable => ErrorKind::Io,
            _ => ErrorKind::Damaged,
        };
        Error::new(kind, &self.message).with_hint(self.advice.clone())
    }

    /// Whether it is a warning or an error.
    pub fn is_problem(&self) -> bool {
        self.severity >= Severity::Warning
    }
}

/// The findings of one examination, the gravest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    pub findings: Vec<Finding>,
}

impl Report {
    pub(super) fn new(mut findings: Vec<Finding>) -> Self {
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        Self { findings }
    }

    /// The warnings and errors.
    pub fn problems(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_problem())
    }

    pub fn first_error(&self) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.severity == Severity::Error)
    }

    /// The fixes that the findings ask for, each once and in order.
    pub(super) fn fixes(&self) -> Vec<Fix> {
        let mut fixes: Vec<_> = self.findings.iter().filter_map(|finding| finding.mend).collect();
        fixes.sort();
        fixes.dedup();
        fixes
    }
}

/// `1 message`, `8 messages`
pub(super) fn counted(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub(super) fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown = names.iter().take(SHOWN).map(|name| name.as_ref().chars().take(200).collect::<String>());
    let shown = shown.collect::<Vec<_>>().join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}

/// SQLite's own words for a failure, without ours around them.
pub(super) fn sqlite_says(error: &Error) -> &str {
    error.cause().unwrap_or(error.message())
}
