//! The one table of commands. It feeds the keys, the palette, the help and the manual.

mod key;
mod keymap;

pub use key::Key;
pub use keymap::{Action, Keymap};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Sessions,
    Pinned,
    Activity,
    Stats,
    Doctor,
    Archived,
    Jobs,
    Files,
    Commands,
    Space,
    Trash,
    Secrets,
}

impl View {
    /// Those that always have a tab. The others are opened by a command.
    pub const TABS: [Self; 5] = [Self::Sessions, Self::Pinned, Self::Activity, Self::Stats, Self::Doctor];

    pub fn lists_conversations(self) -> bool {
        matches!(self, Self::Sessions | Self::Pinned | Self::Archived)
    }
}

/// What the user asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Up,
    Down,
    PageUp,
    PageDown,
    HalfUp,
    HalfDown,
    First,
    Last,
    Enter,
    Back,
    SwitchPane,
    NextView,
    Palette,
    Mark,
    MarkAll,
    MarkRange,
    Sort,
    Group,
    Details,
    Goto,
    NextPrompt,
    PreviousPrompt,
    NextCode,
    PreviousCode,
    Wide,
    Raw,
    EditMessage,
    Edit,
    CopyAll,
    Diff,
    Note,
    OpenView,
    SaveView,
    DeleteView,
    Activity,
    Jobs,
    Files,
    Ran,
    CopyId,
    Here,
    Repaint,
    Suspend,
    NextItem,
    PreviousItem,
    Fold,
    FoldAll,
    Find,
    NextHit,
    PreviousHit,
    Copy,
    BranchHere,
    Reply,
    Shorter,
    Longer,
    Resume,
    Ask,
    New,
    Title,
    Branch,
    History,
    Pin,
    Unpin,
    Tag,
    Untag,
    Archive,
    Unarchive,
    Delete,
    Prune,
    Undo,
    Export,
    Move,
    Tree,
    Sessions,
    Pinned,
    Archived,
    Stats,
    Space,
    Trash,
    Doctor,
    Repair,
    Secrets,
    Restore,
    Keep,
    Maintain,
    Status,
    Profile,
    Host,
    Pull,
    Relocate,
    JournalMode,
    Help,
    Quit,
}

/// Where a key works. Letters act only in the transcript, since elsewhere they are typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Anywhere,
    Transcript,
}

/// What the palette offers after a command's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completes {
    Nothing,
    Conversations,
    OwnTitle,
    Profiles,
    Hosts,
    OtherProfiles,
    FilterWords,
    Formats,
    OwnNote,
    Landmarks,
    Views,
    /// One of these.
    Words(&'static [&'static str]),
}

pub struct Slash {
    /// The first is the usual one.
    pub names: &'static [&'static str],
    /// In brackets if it may be left out.
    pub argument: &'static str,
    pub completes: Completes,
    pub command: Command,
    pub help: &'static str,
}

pub struct Binding {
    /// What the settings file calls the command. People's files rely on it.
    pub name: &'static str,
    pub keys: &'static [&'static str],
    pub place: Place,
    pub command: Command,
    pub help: &'static str,
    /// It came after people had written settings, so it gives up a key that they have bound.
    pub gives_way: bool,
}

impl Binding {
    const fn giving_way(self) -> Self {
        Self { gives_way: true, ..self }
    }
}

const fn slash(
    names: &'static [&'static str],
    argument: &'static str,
    command: Command,
    help: &'static str,
) -> Slash {
    Slash { names, argument, completes: Completes::Nothing, command, help }
}

impl Slash {
    const fn completing(self, completes: Completes) -> Self {
        Self { completes, ..self }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        SLASH_COMMANDS.iter().find(|slash| slash.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    /// `/branch [NAME]`
    pub fn usage(&self) -> String {
        format!("/{} {}", self.names[0], self.argument).trim_end().to_owned()
    }

    /// The help, with the other names.
    pub fn description(&self) -> String {
        self.names[1..].iter().fold(self.help.to_owned(), |text, name| format!("{text} (/{name})"))
    }

    pub fn needs_argument(&self) -> bool {
        self.argument.starts_with(|c: char| c != '[')
    }
}

const fn anywhere(
    name: &'static str,
    keys: &'static [&'static str],
    command: Command,
    help: &'static str,
) -> Binding {
    Binding { name, keys, place: Place::Anywhere, command, help, gives_way: false }
}

const fn reading(
    name: &'static str,
    keys: &'static [&'static str],
    command: Command,
    help: &'static str,
) -> Binding {
    Binding { name, keys, place: Place::Transcript, command, help, gives_way: false }
}

#[rustfmt::skip]
pub const SLASH_COMMANDS: &[Slash] = &[
    slash(&["resume"], "[N|ID|TITLE]", Command::Resume, "Go back into a conversation in Hermes").completing(Completes::Conversations),
    slash(&["ask"], "TEXT", Command::Ask, "Send it a prompt, and read the reply here"),
    slash(&["new"], "[TITLE]", Command::New, "Start a conversation in Hermes"),
    slash(&["title", "rename"], "[TEXT]", Command::Title, "Set the title, or show it with the id").completing(Completes::OwnTitle),
    slash(&["branch", "fork"], "[NAME]", Command::Branch, "Copy it into a new conversation"),
    slash(&["history"], "", Command::History, "Read the transcript"),
    slash(&["contents", "goto"], "[TEXT]", Command::Goto, "Jump to a prompt, file or command").completing(Completes::Landmarks),
    slash(&["details", "info"], "", Command::Details, "Show all that is known about it"),
    slash(&["copy"], "", Command::CopyAll, "Copy it as Markdown, with keys masked"),
    slash(&["edit"], "", Command::Edit, "Read it in your editor"),
    slash(&["diff"], "[ID|TITLE]", Command::Diff, "Compare it with its parent, or another").completing(Completes::Conversations),
    slash(&["tree"], "", Command::Tree, "Show its branches and subagents"),
    slash(&["pin"], "", Command::Pin, "Keep it under Pinned"),
    slash(&["unpin"], "", Command::Unpin, "Take it out of Pinned"),
    slash(&["tag"], "TAG...", Command::Tag, "Give it tags, for the filter tag:"),
    slash(&["untag"], "TAG...", Command::Untag, "Take tags off"),
    slash(&["note"], "[TEXT]", Command::Note, "Set or show its note").completing(Completes::OwnNote),
    slash(&["archive"], "", Command::Archive, "Hide it from the list"),
    slash(&["unarchive"], "", Command::Unarchive, "Bring it back into the list"),
    slash(&["export", "save"], "[FORMAT] [FILE] [redact]", Command::Export, "Write it to a file").completing(Completes::Formats),
    slash(&["move"], "PROFILE|HOST", Command::Move, "Move it to another profile or machine").completing(Completes::OtherProfiles),
    slash(&["delete"], "", Command::Delete, "Move it to the trash"),
    slash(&["prune"], "[AGE] [FILTERS]", Command::Prune, "Move old ones to the trash").completing(Completes::FilterWords),
    slash(&["undo"], "", Command::Undo, "Undo the last change, after naming it"),
    slash(&["sessions"], "[search TEXT|TARGET]", Command::Sessions, "List, search or resume").completing(Completes::Conversations),
    slash(&["sort"], "[ORDER]", Command::Sort, "Sort by activity, start, cost or length").completing(Completes::Words(&["activity", "start", "cost", "length"])),
    slash(&["group"], "[GROUPS]", Command::Group, "Group by day, project or source").completing(Completes::Words(&["day", "project", "source"])),
    slash(&["view"], "NAME", Command::OpenView, "Run a saved search").completing(Completes::Views),
    slash(&["save-view"], "NAME", Command::SaveView, "Save the search under a name"),
    slash(&["delete-view"], "NAME", Command::DeleteView, "Remove a saved search").completing(Completes::Views),
    slash(&["activity"], "[DAYS]", Command::Activity, "Show what runs, failed and finished"),
    slash(&["jobs", "cron"], "", Command::Jobs, "Show the cron jobs"),
    slash(&["files"], "[PATH]", Command::Files, "Show who read or edited a file"),
    slash(&["ran", "commands"], "[TEXT]", Command::Ran, "Show the commands that were run"),
    slash(&["pinned"], "", Command::Pinned, "Show the pinned conversations"),
    slash(&["archived"], "", Command::Archived, "Show the archived conversations"),
    slash(&["stats", "insights"], "[DAYS]", Command::Stats, "Show use and cost"),
    slash(&["space"], "", Command::Space, "Show what takes disk space"),
    slash(&["trash"], "", Command::Trash, "Show what can be brought back"),
    slash(&["secrets"], "", Command::Secrets, "Find leaked keys"),
    slash(&["keep"], "", Command::Keep, "Keep copies that Hermes cannot prune"),
    slash(&["restore"], "", Command::Restore, "Restore it from its kept copy or a backup"),
    slash(&["maintain"], "", Command::Maintain, "Preview your cleanup rules, then apply them"),
    slash(&["doctor"], "", Command::Doctor, "Check the store"),
    slash(&["repair"], "", Command::Repair, "Preview a repair of the store, then run it"),
    slash(&["profile"], "[NAME|all]", Command::Profile, "Show another profile, or all").completing(Completes::Profiles),
    slash(&["host"], "[NAME|all]", Command::Host, "Show another machine, or all").completing(Completes::Hosts),
    slash(&["pull"], "", Command::Pull, "Keep copies of a host's history here"),
    slash(&["status"], "", Command::Status, "Show the store and who uses it"),
    slash(&["relocate"], "DIR", Command::Relocate, "Move the databases to a local disk"),
    slash(&["journal-mode"], "", Command::JournalMode, "Use DELETE mode, for a home on NFS"),
    slash(&["help"], "", Command::Help, "List keys and commands"),
    slash(&["quit", "exit"], "", Command::Quit, "Leave petasos"),
];

/// The default keys. Where one is bound twice, the transcript's binding wins there.
#[rustfmt::skip]
pub const BINDINGS: &[Binding] = &[
    anywhere("up", &["up"], Command::Up, "Move up"),
    anywhere("down", &["down"], Command::Down, "Move down"),
    anywhere("page-up", &["pgup"], Command::PageUp, "A page up"),
    anywhere("page-down", &["pgdn"], Command::PageDown, "A page down"),
    anywhere("first", &["home"], Command::First, "To the start, with nothing typed"),
    anywhere("last", &["end"], Command::Last, "To the end, with nothing typed"),
    anywhere("shorter", &["left"], Command::Shorter, "A shorter period in Activity or Stats"),
    anywhere("longer", &["right"], Command::Longer, "A longer period, or complete a filter"),
    anywhere("accept", &["enter"], Command::Enter, "Resume, or open the row"),
    anywhere("switch-pane", &["tab"], Command::SwitchPane, "Between list and transcript"),
    anywhere("next-view", &["shift-tab"], Command::NextView, "Next view"),
    anywhere("back", &["esc"], Command::Back, "Step back, or stop an action"),
    anywhere("commands", &["ctrl-p"], Command::Palette, "Open the commands, and keep the search"),
    anywhere("mark", &["ctrl-t"], Command::Mark, "Mark the row for a command"),
    anywhere("mark-range", &["ctrl-r"], Command::MarkRange, "Mark from the last mark to here").giving_way(),
    anywhere("mark-all", &["ctrl-a"], Command::MarkAll, "Mark all of the list or search").giving_way(),
    anywhere("sort", &["ctrl-s"], Command::Sort, "Change the sort order").giving_way(),
    anywhere("group", &["ctrl-g"], Command::Group, "Change the grouping").giving_way(),
    anywhere("details", &["F2"], Command::Details, "Details of the conversation").giving_way(),
    anywhere("next-match", &["ctrl-n"], Command::NextHit, "Next match in the transcript"),
    anywhere("here", &["ctrl-o"], Command::Here, "Only this workspace, or all"),
    anywhere("copy-id", &["ctrl-y"], Command::CopyId, "Copy the conversation's id"),
    anywhere("help", &["F1"], Command::Help, "Help"),
    anywhere("redraw", &["ctrl-l"], Command::Repaint, "Redraw and reload"),
    anywhere("suspend", &["ctrl-z"], Command::Suspend, "Suspend"),
    anywhere("quit", &["ctrl-c"], Command::Quit, "Quit"),
    reading("down", &["j"], Command::Down, "A line down"),
    reading("up", &["k"], Command::Up, "A line up"),
    reading("page-down", &["space", "f"], Command::PageDown, "A page down"),
    reading("page-up", &["b"], Command::PageUp, "A page up"),
    reading("half-page-down", &["d", "ctrl-d"], Command::HalfDown, "Half a page down"),
    reading("half-page-up", &["u", "ctrl-u"], Command::HalfUp, "Half a page up"),
    reading("first", &["g"], Command::First, "To the start"),
    reading("last", &["G"], Command::Last, "To the end, and follow"),
    reading("next-message", &["]", "right"], Command::NextItem, "Next message or fold"),
    reading("previous-message", &["[", "left"], Command::PreviousItem, "Previous message or fold"),
    reading("next-prompt", &["}"], Command::NextPrompt, "Your next prompt").giving_way(),
    reading("previous-prompt", &["{"], Command::PreviousPrompt, "Your previous prompt").giving_way(),
    reading("contents", &["t"], Command::Goto, "List prompts, files and commands").giving_way(),
    reading("next-code", &["c"], Command::NextCode, "Pick the next code or command").giving_way(),
    reading("previous-code", &["C"], Command::PreviousCode, "Pick the previous one").giving_way(),
    reading("wide", &["w"], Command::Wide, "Use the whole width").giving_way(),
    reading("raw", &["R"], Command::Raw, "Show the raw text").giving_way(),
    reading("details", &["i"], Command::Details, "Details of the conversation").giving_way(),
    reading("edit-message", &["e"], Command::EditMessage, "Open the message in your editor").giving_way(),
    reading("edit", &["E"], Command::Edit, "Open the transcript in your editor").giving_way(),
    reading("fold", &["o"], Command::Fold, "Open or close the fold"),
    reading("fold-all", &["O"], Command::FoldAll, "Open or close all folds"),
    reading("find", &["/"], Command::Find, "Find"),
    reading("next-match", &["n"], Command::NextHit, "Next match"),
    reading("previous-match", &["N"], Command::PreviousHit, "Previous match"),
    reading("copy", &["y"], Command::Copy, "Copy what is picked, or the message"),
    reading("reply", &["r"], Command::Reply, "Reply, as /ask does"),
    reading("branch-here", &["B"], Command::BranchHere, "Branch after the message"),
    reading("commands", &[":"], Command::Palette, "Commands"),
    reading("help", &["?"], Command::Help, "Help"),
    reading("switch-pane", &["q"], Command::SwitchPane, "Back to the list"),
];
