//! The operations that change something, and so need the [`Service`](super::Service). With `force`, one goes ahead
//! where other processes cannot be seen.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Capability, Chat, Choice, JournalMode};
use crate::action::cleanup::{Disposal, Plan, Removal, TrashEntry};
use crate::action::import::{Agent, Imported};
use crate::action::{Converted, Flag, Flagged, Moved, Reversal, bundle, cleanup, kept};
use crate::export::{ExportRequest, Exported};
use crate::hermes::Resume;
use crate::model::{Conversation, Filter, SourceId};
use crate::turn::Overrides;
use crate::{Error, Result, doctor, maintain, secrets, turn};

operations! { Action;
    Change: SetTitle { id: String, title: String } -> (Conversation, Reversal);
    Change: Branch { id: String, at: Option<i64>, title: Option<String> } -> Conversation;
    /// A conversation that no longer passes `still` is left alone.
    Change: SetFlag { ids: Vec<String>, flag: Flag, still: Option<Filter> } -> Flagged;
    Change: SetTags { ids: Vec<String>, tags: Vec<String>, is_on: bool } -> Vec<Conversation>;
    /// An empty text removes the note.
    Change: SetNote { id: String, text: String } -> Conversation;
    /// With no query, the view is removed. Gives the query that the name had.
    Change: SetView { name: String, query: Option<String> } -> Option<String>;
    Change: Revert { reversal: Reversal } -> ();
    /// Finishes the interrupted work on what a removal is about.
    Change: Settle { choice: Choice } -> ();
    Change: Remove { plan: Plan, disposal: Disposal } -> Removal;
    Change: Move { plan: Plan, to: SourceId } -> Removal;
    /// Stores the bundle in the call's input, and checks the copies. Gives warnings.
    Change: Unpack { packed: bundle::Packed, originals: Vec<kept::Original> } -> Vec<Error>;
    /// The conversations go to the trash only if the export is whole, and its files pass their check.
    Change: ExportAndDelete { request: ExportRequest, path: PathBuf } -> (Exported, Option<Result<Removal>>);
    /// With no name, the latest entry of the trash.
    Change: Undo { name: Option<String> } -> cleanup::Restored;
    Change: Keep { which: kept::Which } -> kept::Kept;
    /// Brings kept conversations back into Hermes' store, and gives their rows as they are then.
    Change: RestoreKept { ids: Vec<String> } -> (Vec<Conversation>, cleanup::Restored);
    Change: BringBack { file: PathBuf, plan: Plan } -> cleanup::Restored;
    Change: EmptyTrash { ids: Vec<String> } -> Vec<TrashEntry>;
    /// `None` stands for the call's input. With no files, the histories of `agent` are looked for.
    Change: Import { files: Vec<Option<PathBuf>>, agent: Option<Agent>, update: bool } -> Imported;

    Chat: BeginResume { resume: Resume } -> Chat;
    Chat: BeginConversation { title: Option<String> } -> Chat;
    Chat: BeginLaunch { overrides: Overrides, arguments: Vec<OsString> } -> Chat;
    /// Runs Hermes on the call's terminal. Gives its exit code and warnings.
    Chat: RunChat { chat: Chat } -> (Result<u8>, Vec<Error>);
    /// Takes back what was done for a Hermes that failed, or did not start.
    Chat: AbandonChat { chat: Chat } -> ();
    Chat: RunTurn { request: turn::Request } -> turn::Reply;
    Chat: Approve { approval: turn::Approval, allow: bool } -> ();

    Maintain: Maintain { rules: maintain::Rules } -> Vec<maintain::Applied>;
    /// For a maintenance that could not start.
    Maintain: NoteFailedMaintenance { error: Error } -> ();
    /// `program` is this binary.
    Maintain: Schedule { program: PathBuf } -> maintain::Schedule;
    /// Gives what was removed.
    Maintain: Unschedule {} -> Vec<String>;
    Maintain: Optimize { force: bool } -> cleanup::Optimized;
    Maintain: Repair { plan: doctor::Plan, force: bool } -> doctor::Repair;
    Maintain: Backup { file: Option<PathBuf> } -> doctor::Backup;
    /// A backup in the usual place. Then those of petasos' own that are not among the newest are removed.
    Maintain: BackupAndThin { retain: NonZeroUsize } -> (doctor::Backup, Vec<doctor::BackupFile>);
    /// `keys` are ids from [`questions::Secrets`](super::questions::Secrets).
    Maintain: Scrub { keys: Vec<String>, all_profiles: bool, force: bool } -> secrets::Scrubbed;
    Maintain: Restore { file: PathBuf, force: bool } -> doctor::Restored;
    Maintain: Recover { request: doctor::RecoverRequest } -> doctor::Recovery;
    Maintain: WriteReport { text: String, path: PathBuf } -> ();
    /// Also gives whether Hermes' setting asks for DELETE mode, and the warnings that hold now.
    Maintain: SetJournalMode { mode: JournalMode, force: bool, dry_run: bool } -> (Vec<Converted>, bool, Vec<Error>);
    /// Gives the warnings that hold afterwards.
    Maintain: WriteDeleteSetting {} -> Vec<Error>;
    /// With no folder, the databases go back into the home.
    Maintain: Relocate { folder: Option<PathBuf>, force: bool, dry_run: bool } -> Vec<Moved>;
    /// A folder on which WAL works, below `preferred` or else in `/var/tmp`. It tries them with a file.
    Maintain: FindLocalFolder { preferred: Option<PathBuf> } -> Option<PathBuf>;
}
