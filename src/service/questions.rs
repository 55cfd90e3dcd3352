//! The operations that change no source. An export writes only the files that it is told to. Each line gives the
//! capability that one needs, its fields and its answer.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Capability, Choice, Holder, Stamp, actions};
use crate::action::cleanup::{self, TrashEntry};
use crate::action::import::Imported;
use crate::action::{bundle, kept};
use crate::export::{Chosen, ExportRequest, Exported};
use crate::hermes::{Launch, Program, Resume};
use crate::model::{Conversation, Filter, Message};
use crate::query::contents::Landmark;
use crate::query::tool_uses::{Sought, ToolUse};
use crate::query::{
    Entry, Extent, ListRequest, Listing, Named, Naming, activity, expiry, insights, jobs, search, tree,
};
use crate::turn::{OverlayPlan, Overrides};
use crate::{Error, doctor, maintain, query, secrets, turn};

operations! { Question;
    Browse: List { request: ListRequest, limit: Option<usize> } -> Listing;
    Browse: Count { request: ListRequest } -> query::Tally;
    Browse: Find { name: String, naming: Naming } -> Named;
    Browse: FindAll { names: Vec<String> } -> Vec<Conversation>;
    Browse: WithTitleLike { name: String, limit: usize } -> Vec<Conversation>;
    Browse: StartingWith { start: String, limit: usize } -> Vec<Conversation>;
    /// The latest conversation that was held in a terminal, of the workspace `here` if it has one.
    Chat: Latest { here: PathBuf } -> Option<Conversation>;
    /// Requests with the same `id` go on with the same search.
    Browse: Search { id: u64, query: search::Query, sort: search::Sort, hits: Option<usize>, limit: Option<usize>, step: Step }
        -> search::Results;
    Browse: StoredSources {} -> Vec<String>;
    Browse: Vocabulary {} -> search::Vocabulary;
    Browse: Tree { name: String } -> tree::Family;
    /// With each node's conversation, and the ids of its first and last live message.
    Browse: TreeRows { name: String } -> (tree::Family, Vec<(Conversation, Option<(i64, i64)>)>);
    Browse: Outline { segments: Vec<String>, extent: Extent } -> query::Outline;
    /// The same with the messages within `reach` of one place, which saves a round trip.
    Browse: OutlineWithMessages { outline: Outline, at: query::Anchor, reach: usize } -> (query::Outline, Vec<Message>);
    Browse: LiveEntries { segment: String } -> Vec<Entry>;
    Browse: Messages { entries: Vec<Entry> } -> Vec<Message>;
    Browse: WhyIncomplete { segments: Vec<String> } -> Option<Error>;
    /// The prompts, files and commands of a conversation, each with the id of its message.
    Browse: Contents { id: String } -> Vec<(i64, Landmark)>;
    Browse: Activity { since: f64, filter: Filter } -> activity::Activity;
    /// All, or the one with this id. Each has its latest `runs`.
    Browse: Jobs { only: Option<String>, runs: usize } -> Vec<jobs::Job>;
    /// The newest first.
    Browse: ToolUses { sought: Sought, within: Option<String>, filter: Filter, limit: Option<usize> } -> Vec<(ToolUse, Conversation)>;
    /// The saved searches by name.
    Browse: Views {} -> BTreeMap<String, String>;
    Browse: Stats {} -> query::Stats;
    Browse: Insights { booking: insights::Booking, days: u32, filter: Filter } -> insights::Insights;
    Browse: Status {} -> query::Status;
    /// It changes whenever the source does.
    Browse: Revision {} -> Stamp;
    /// The conditions that reads have had to work around, and that still hold.
    Browse: Warnings {} -> Vec<Error>;
    Browse: Presence {} -> Present;
    /// `None` unless Hermes deletes conversations by itself.
    Browse: Expiry {} -> Option<expiry::Outlook>;
    Browse: PlanExport { request: ExportRequest } -> Chosen;
    /// With no path, it goes to the call's output.
    Browse: Export { request: ExportRequest, path: Option<PathBuf> } -> Exported;

    /// The conversations that a keep on another machine would take.
    Browse: Inventory { which: kept::Which } -> Vec<kept::Original>;
    /// Writes these sessions to the call's output, as a bundle.
    Browse: Pack { families: Vec<Vec<String>>, from: bundle::Packing } -> bundle::Packed;
    /// Those of which the kept store needs a copy, and what keeping them would do.
    Change: PlanPull { originals: Vec<kept::Original> } -> (Vec<kept::Original>, kept::Kept);
    Change: PreviewTitle { action: actions::SetTitle } -> Conversation;
    /// The title and the number of messages that the branch would have.
    Change: PreviewBranch { action: actions::Branch } -> (String, u64);
    Change: PreviewFlag { action: actions::SetFlag } -> ();
    /// What a flag by filter would take, how many more were never ended, and how many more are pinned.
    Change: PlanFlag { filter: Filter } -> (Vec<Conversation>, u64, u64);
    Change: PreviewTags { action: actions::SetTags } -> Vec<Conversation>;
    Change: PreviewNote { action: actions::SetNote } -> Conversation;
    Change: PreviewImport { action: actions::Import } -> Imported;
    Change: PreviewKeep { action: actions::Keep } -> kept::Kept;
    Change: PlanRemoval { choice: Choice } -> cleanup::Plan;
    /// The entries with these names, or else all.
    Change: Trash { names: Vec<String> } -> Vec<TrashEntry>;
    /// Those of the named conversations of a backup that the source lacks.
    Change: PlanBringBack { file: PathBuf, names: Vec<String> } -> cleanup::Plan;
    Change: PreviewUndo { action: actions::Undo } -> TrashEntry;

    /// The program, and its version.
    Browse: FindHermes {} -> (Program, Option<String>);
    Chat: PlanResume { id: String, restore_cwd: bool, overrides: Overrides, arguments: Vec<OsString> } -> Resume;
    Chat: PlanLaunch { action: actions::BeginLaunch } -> (Launch, OverlayPlan);
    Chat: PlanTurn { request: turn::Request } -> turn::Plan;

    Browse: Space { limit: usize } -> query::space::Space;
    Maintain: Footprint {} -> cleanup::Footprint;
    Maintain: Examine { depth: doctor::Depth } -> doctor::Report;
    /// With the outcome of leaving the store as it is.
    Maintain: PlanRepair {} -> (doctor::Plan, doctor::Repair);
    /// The newest first.
    Maintain: Backups {} -> Vec<doctor::BackupFile>;
    /// What a backup with `retain` would remove.
    Maintain: PlanThinning { retain: NonZeroUsize } -> Vec<doctor::BackupFile>;
    Maintain: PreviewMaintain { action: actions::Maintain } -> Vec<maintain::Applied>;
    Maintain: PreviewSchedule { action: actions::Schedule } -> maintain::Schedule;
    Maintain: Secrets {} -> secrets::Found;
    Maintain: BackupPath { file: Option<PathBuf> } -> PathBuf;
    Maintain: CheckBackup { file: PathBuf } -> doctor::Backup;
    /// Refuses a path at which a file would destroy a database.
    Browse: CheckOutputPath { path: PathBuf } -> ();
}

/// How far a request takes its search.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    One,
    /// One step, which takes in older hits.
    Wider,
    /// One step, after it has taken in what is new in the store.
    CatchUp,
    All,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Present {
    pub store_exists: bool,
    /// One other process that has the store open, if a quick look finds any.
    pub holder: Option<Holder>,
    /// For a store in WAL mode on a network file system.
    pub network_warning: Option<Error>,
}

/// A question whose answers from several sources make one.
pub trait Merge: Question {
    fn merge(&self, parts: Vec<Self::Answer>) -> Self::Answer;
}

macro_rules! merges {
    ($($name:ident => $merge:expr;)*) => {$(
        impl Merge for $name {
            fn merge(&self, parts: Vec<Self::Answer>) -> Self::Answer {
                let merge: fn(&Self, Vec<Self::Answer>) -> Self::Answer = $merge;
                merge(self, parts)
            }
        }
    )*};
}

merges! {
    List => |it, parts| Listing::merge(parts, &it.request, it.limit);
    StartingWith => |_, parts| latest_first(parts.into_iter().flatten().collect());
    Latest => |_, parts| latest_first(parts.into_iter().flatten().collect()).into_iter().next();
    Search => |it, parts| search::Results::merge(parts, it.sort, it.limit);
    StoredSources => |_, parts| parts.concat();
    Vocabulary => |_, parts| search::Vocabulary::merge(parts);
    PlanFlag => |_, parts| {
        parts.into_iter().fold(Default::default(), |all, it| ([all.0, it.0].concat(), all.1 + it.1, all.2 + it.2))
    };
    WithTitleLike => |_, parts| latest_first(parts.concat());
    Activity => |_, parts| activity::Activity::merge(parts);
    Jobs => |_, parts| {
        let mut all = parts.concat();
        jobs::sort(&mut all);
        all
    };
    ToolUses => |it, parts| {
        let mut all = parts.concat();
        all.sort_by(|(one, _), (other, _)| other.timestamp.unwrap_or(0.0).total_cmp(&one.timestamp.unwrap_or(0.0)));
        all.truncate(it.limit.unwrap_or(usize::MAX));
        all
    };
    Views => |_, parts| parts.into_iter().rev().flatten().collect();
    Stats => |_, parts| parts.into_iter().sum();
    Insights => |_, parts| insights::Insights::merge(parts);
}

fn latest_first(mut rows: Vec<Conversation>) -> Vec<Conversation> {
    rows.sort_by(|one, other| other.last_active.unwrap_or(0.0).total_cmp(&one.last_active.unwrap_or(0.0)));
    rows
}
