//! What ends each `--help`. The tests run every example, on the conversations of the demo.

pub const PETASOS: &str = "Examples:
  petasos                          # browse, read and resume
  petasos --demo                   # the same, with sample data
  petasos list --here --json       # this workspace's, for a script
  petasos show 'Fix Docker build'  # read one
  petasos search pg_config         # find where it was said
  petasos -z 'fix it' -r build-7   # run one turn from a script
  petasos resume Weir              # resume one in Hermes

Exit codes: 0 done, 1 failed or partial, 2 wrong usage, 75 busy, 128+N stopped by signal N.";

pub const BROWSE: &str = "Examples:
  petasos browse --here  # this workspace's conversations
  petasos browse --source telegram --newer-than 30d";

pub const PICK: &str = r#"Examples:
  petasos show "$(petasos pick docker)"  # choose one, then read it
  petasos pick --source cli --json       # the whole row"#;

pub const LIST: &str = "Examples:
  petasos list                           # the latest 20
  petasos list --here --limit -1 --json  # all of this workspace
  petasos list --source cron --newer-than 7d";

pub const PINNED: &str = "Examples:
  petasos pinned
  petasos pinned -A --json  # of every profile";

pub const SHOW: &str = "Examples:
  petasos show 'Fix Docker build'
  petasos show 'Log parser' --expand  # with tool calls and reasoning
  petasos show 'Log parser' --json    # with the id of each message
  petasos show --last 2 --no-tools    # the end of the latest conversation
  petasos show Weir --code            # only its code";

pub const DIFF: &str = "Examples:
  petasos diff Weir 'Weir, piano key'
  petasos diff 'Weir, piano key' --json  # a branch beside its parent";

pub const ACTIVITY: &str = "Examples:
  petasos activity  # the last 24 hours
  petasos activity --since monday -A --json";

pub const JOBS: &str = "Examples:
  petasos jobs
  petasos jobs digest  # each run of one job";

pub const FILES: &str = "Examples:
  petasos files Dockerfile  # which conversations touched it
  petasos files --edited --session 'Log parser'";

pub const COMMANDS: &str = "Examples:
  petasos commands docker build
  petasos commands --since 1d --json";

pub const VIEWS: &str = "Examples:
  petasos views --save broken is:failed since:7d
  petasos views  # then: petasos search --view broken";

pub const NOTE: &str = "Examples:
  petasos note Weir Ask the council about driftwood
  petasos note Weir --clear";

pub const STATS: &str = "Examples:
  petasos stats
  petasos stats -A --json  # all profiles together";

pub const STATUS: &str = "Examples:
  petasos status
  petasos status -p lab --json  # another profile";

pub const SEARCH: &str = r#"Queries:
  docker build           both in one message, at the start of words
  '"readiness probe"'    a phrase
  redis OR nginx         either
  'deploy -staging'      without a word
  source:cli,telegram    also model:, in:DIR, role:user, since:monday, job:,
                         before:2026-06-01, tag:work, is:failed, edited:, ran:, 'cost:>1'
  'deploy -source:cron'  without what a filter word names

In a terminal, related results follow the exact ones, so you can ask a question.
Any other punctuation is text. Archived conversations and subagents are searched too.

Examples:
  petasos search docker build
  petasos search 'pg_config since:30d' --hits -1  # every hit
  petasos search --related why did the docker build fail
  petasos search --regex 'exit code [0-9]+'
  petasos search --role user -- -rf               # a dash at the start"#;

pub const TREE: &str = "Examples:
  petasos tree Weir
  petasos tree 'Log parser' --json";

pub const INSIGHTS: &str = "Examples:
  petasos insights                         # the last 30 days
  petasos insights --by activity --days 7  # this week against the last
  petasos insights --days 0 --source cron  # what cron jobs have ever cost";

pub const PROFILES: &str = "Examples:
  petasos profiles
  petasos profiles --json";

pub const RESUME: &str = "Examples:
  petasos resume                 # the latest one from a terminal
  petasos resume 'Fix Docker build'
  petasos resume Weir --dry-run  # print the command for Hermes
  petasos resume Weir -- --model hermes-4";

pub const TITLE: &str = "Examples:
  petasos title Weir Design of the weir
  petasos title 'Log parser' --clear";

pub const PIN: &str = "Examples:
  petasos pin 'Fix Docker build' Weir";

pub const UNPIN: &str = "Examples:
  petasos unpin 'Fix Docker build'";

pub const TAG: &str = "Examples:
  petasos tag 'Fix Docker build' work docker
  petasos list --source telegram --limit -1 | petasos tag - phone
  petasos list --tag work";

pub const UNTAG: &str = "Examples:
  petasos untag 'Fix Docker build' docker";

pub const ARCHIVE: &str = "Examples:
  petasos archive 'Trip to Lisbon'
  petasos archive --older-than 30d  # shows them, and asks";

pub const UNARCHIVE: &str = "Examples:
  petasos unarchive 'Names for the boat'
  petasos unarchive --source cli";

pub const BRANCH: &str = r#"Examples:
  petasos branch 'Fix Docker build' --at 4711 --title 'With Alpine'
  petasos resume "$(petasos branch Weir)"  # branch, and go on there"#;

pub const LAUNCH: &str = "Examples:
  petasos launch --set model.default=hermes-4 --set agent.max_turns=20
  petasos launch --config cautious.yaml --dry-run";

pub const KEEP: &str = "Examples:
  petasos keep                   # copy every conversation, or what has changed
  petasos keep --source telegram --dry-run
  petasos keep --restore 'Trip to Lisbon'";

pub const MAINTAIN: &str = "Examples:
  petasos maintain --dry-run  # what the rules in the settings would do
  petasos maintain";

pub const SPACE: &str = "Examples:
  petasos space
  petasos space --limit -1 --json";

pub const DELETE: &str = "Examples:
  petasos delete 'Trip to Lisbon'  # shows what goes, and asks
  petasos delete 'Log parser' --dry-run";

pub const PRUNE: &str = "Examples:
  petasos prune --dry-run  # what has been idle for 90 days
  petasos prune --source cron --older-than 7d --yes";

pub const UNDO: &str = "Examples:
  petasos undo --dry-run  # what would come back
  petasos undo";

pub const TRASH: &str = "Examples:
  petasos trash
  petasos trash empty";

pub const TRASH_LIST: &str = "Examples:
  petasos trash list --json";

pub const TRASH_EMPTY: &str = "Examples:
  petasos trash empty --dry-run
  petasos trash empty --yes";

pub const OPTIMIZE: &str = "Examples:
  petasos optimize --dry-run
  petasos optimize";

pub const EXPORT: &str = "Examples:
  petasos export everything.jsonl --include-inactive
  petasos export talk.html --session-id 'Fix Docker build' --redact
  petasos export notes --format md --newer-than 7d";

pub const IMPORT: &str = "Examples:
  petasos import all.jsonl
  petasos import --from claude --update  # all of Claude Code's history, or what is new
  petasos export - --include-inactive | petasos -p lab import -  # copy all";

pub const MOVE: &str = "Examples:
  petasos move 'Trip to Lisbon' --to lab  # shows what goes, and asks
  petasos move Weir 'Log parser' --to lab --dry-run";

pub const DOCTOR: &str = "Examples:
  petasos doctor
  petasos doctor --deep -A --json  # every page of every profile";

pub const REPAIR: &str = "Examples:
  petasos repair --dry-run  # the plan
  petasos repair";

pub const RECOVER: &str = "Examples:
  petasos recover --source backup.db --inspect-only  # what could be saved
  petasos recover --source backup.db --output new.db --allow-partial";

pub const BACKUP: &str = "Examples:
  petasos backup  # into the home
  petasos backup before-upgrade.db
  petasos backup -A --retain 7  # every profile, and only the newest seven stay";

pub const BACKUPS: &str = "Examples:
  petasos backups
  petasos backups -A --json";

pub const SECRETS: &str = "Examples:
  petasos secrets
  petasos secrets --scrub --dry-run  # what would be removed";

pub const RESTORE: &str = "Examples:
  petasos restore backup.db --dry-run  # check the backup
  petasos restore backup.db --session 'Fix Docker build'  # only this conversation
  petasos restore backup.db";

pub const SET_JOURNAL_MODE: &str = "Examples:
  petasos set-journal-mode delete  # for a home on NFS
  petasos set-journal-mode wal";

pub const RELOCATE: &str = "Examples:
  petasos relocate /var/lib/hermes-stores
  petasos relocate --back";

pub const SETTINGS: &str = "Examples:
  petasos settings  # check the file
  petasos settings --edit
  petasos settings --template > settings.toml";

pub const COMPLETIONS: &str = r#"Examples:
  eval "$(petasos completions bash)"  # in ~/.bashrc
  eval "$(petasos completions zsh)"   # in ~/.zshrc, after compinit
  petasos completions fish | source   # in config.fish"#;

pub const MAN: &str = "Examples:
  petasos man > petasos.1  # then: man ./petasos.1";

pub const HOSTS: &str = "Examples:
  petasos hosts  # then: petasos --host NAME, or petasos --all-hosts
  petasos hosts --json";

pub const SERVE: &str = "Examples:
  petasos serve --stdio --read-only  # as the command of a key in authorized_keys";
