//! The views that are no list of conversations. Each is a report of entries under headings, and Enter on an entry
//! leads somewhere.

pub mod activity;
pub mod doctor;
pub mod secrets;
pub mod space;
pub mod stats;
pub mod trash;

use petasos::model::{Conversation, Filter};
use petasos::query::space::Remedy;
use petasos::service::Source;
pub(crate) use stats::{Chart, PERIODS, USUAL_PERIOD};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Warning,
    Error,
    /// With whether it is at work.
    Running(bool),
}

/// What Enter does.
#[derive(Clone, Default)]
pub enum Lead {
    #[default]
    Nowhere,
    List(Box<Filter>),
    /// With the message to open it at.
    Conversation(Box<Conversation>, Option<i64>),
    Cleanup(Source, Remedy),
    /// The id of an entry in the trash.
    Restore(Source, String),
    Repair,
    /// A session, and the message to open it at.
    Message(Source, String, Option<i64>),
    /// The id of a key.
    Scrub(Source, String),
}

impl Lead {
    /// For the key hints.
    pub fn verb(&self) -> Option<&'static str> {
        match self {
            Self::Nowhere => None,
            Self::List(_) | Self::Conversation(..) | Self::Message(..) => Some("open"),
            Self::Scrub(..) => Some("remove the key"),
            Self::Cleanup(..) => Some("preview a cleanup"),
            Self::Restore(..) => Some("bring back"),
            Self::Repair => Some("plan a repair"),
        }
    }
}

#[derive(Clone, Default)]
pub struct Entry {
    pub tone: Tone,
    pub label: String,
    /// What follows the label.
    pub remark: String,
    /// The length of its bar, from 0 to 1.
    pub share: Option<f64>,
    /// One for each of its section's columns.
    pub figures: Vec<String>,
    /// Paragraphs that show while it is selected.
    pub details: Vec<String>,
    pub lead: Lead,
}

pub enum ReportLine {
    Gap,
    Heading(&'static str, &'static [&'static str]),
    Entry(Box<Entry>),
}

#[derive(Default)]
pub struct Report {
    pub title: String,
    /// Names and values, in a line above the entries.
    pub totals: Vec<(&'static str, String)>,
    /// Sentences under the totals.
    pub remarks: String,
    pub chart: Option<stats::Chart>,
    /// The details of an entry take a few short lines.
    pub is_brief: bool,
    /// It shows how long something has been at work.
    pub ticks: bool,
    pub lines: Vec<ReportLine>,
    /// The headline and the advice for a report with no entries.
    pub if_empty: (&'static str, &'static str),
    /// Why some sources are missing from it.
    pub failures: Vec<petasos::Error>,
    /// The places whose part has yet to come.
    pub awaited: Vec<String>,
    pub selected: usize,
}

impl Report {
    /// A section with no entries is left out.
    fn section(
        &mut self,
        heading: &'static str,
        columns: &'static [&'static str],
        entries: impl IntoIterator<Item = Entry>,
    ) {
        let mut entries = entries.into_iter().map(|entry| ReportLine::Entry(entry.into())).peekable();
        if entries.peek().is_some() {
            self.lines.extend((!self.lines.is_empty()).then_some(ReportLine::Gap));
            self.lines.push(ReportLine::Heading(heading, columns));
            self.lines.extend(entries);
            self.select(self.selected);
        }
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (usize, &Entry)> {
        self.lines.iter().enumerate().filter_map(|(at, line)| {
            if let ReportLine::Entry(entry) = line { Some((at, &**entry)) } else { None }
        })
    }

    pub fn current(&self) -> Option<&Entry> {
        self.entries().find(|(at, _)| *at == self.selected).map(|(_, entry)| entry)
    }

    /// Selects the entry on this line, or else the next, or else the last.
    pub fn select(&mut self, line: usize) {
        let next = self.entries().find(|(at, _)| *at >= line).or_else(|| self.entries().next_back());
        self.selected = next.map_or(0, |(at, _)| at);
    }

    pub fn move_by(&mut self, lines: isize) {
        let wanted = self.selected.saturating_add_signed(lines);
        let above = self.entries().rfind(|(at, _)| lines < 0 && *at <= wanted).map(|(at, _)| at);
        self.select(above.unwrap_or(wanted));
    }

    /// The first line in sight, which keeps the selection near the middle.
    pub fn top(&self, height: usize) -> usize {
        self.selected.saturating_sub(height / 2).min(self.lines.len().saturating_sub(height))
    }
}

/// `part` as a share of the greatest in its section.
fn share(part: u64, greatest: Option<u64>) -> Option<f64> {
    Some(part as f64 / greatest?.max(1) as f64)
}
