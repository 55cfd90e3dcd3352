//! The format of the files in `assets/demo`.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Story {
    pub(super) title: Option<String>,
    /// How long ago it was last active, as a time flag would say it.
    pub(super) ago: String,
    pub(super) source: Option<String>,
    pub(super) model: Option<String>,
    pub(super) workspace: Option<String>,
    #[serde(default)]
    pub(super) pinned: bool,
    #[serde(default)]
    pub(super) archived: bool,
    #[serde(default)]
    pub(super) open: bool,
    /// A turn is under way in it.
    #[serde(default)]
    pub(super) running: bool,
    pub(super) git_branch: Option<String>,
    /// How long before its last prompt it began, as a time flag would say it.
    pub(super) pause: Option<String>,
    /// The title of an earlier story, whose first two turns this one starts with.
    pub(super) branch_of: Option<String>,
    pub(super) subagent_of: Option<String>,
    pub(super) repeat: Option<Repeat>,
    pub(super) turns: Vec<Turn>,
}

/// In a story that repeats, `{one|two}` in any text takes each choice in turn.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Repeat {
    pub(super) times: u32,
    pub(super) every_days: f64,
    pub(super) cron_job: Option<String>,
    pub(super) schedule: Option<String>,
    /// The runs that fail, counted back from the latest, which is 0.
    #[serde(default)]
    pub(super) fails: Vec<u32>,
}

/// One step. Exactly one of `you`, `hermes`, `tool`, `error` and `summary` is given.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Turn {
    pub(super) you: Option<String>,
    #[serde(default)]
    pub(super) with_image: bool,
    pub(super) hermes: Option<String>,
    pub(super) thinking: Option<String>,
    pub(super) tool: Option<String>,
    #[serde(default)]
    pub(super) with: serde_json::Value,
    /// With none, the tool is still running.
    pub(super) gives: Option<String>,
    #[serde(default)]
    pub(super) exit: i32,
    /// Why the turn fails.
    pub(super) error: Option<String>,
    /// Compresses the conversation into a new segment.
    pub(super) summary: Option<String>,
}

/// `text` as it reads the `round`th time.
pub(super) fn vary(text: &str, round: Option<u32>) -> String {
    let Some(round) = round else { return text.to_owned() };
    let pieces = text.split(['{', '}']).enumerate().map(|(index, piece)| {
        let choices: Vec<_> = if index % 2 == 1 { piece.split('|').collect() } else { vec![piece] };
        choices[round as usize % choices.len()]
    });
    pieces.collect()
}
