//! A home with two profiles, the commands that change it, and what is known to have been said in it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rusqlite::Connection;
use serde_json::Value;

use crate::cleanup::{ENDED, assert_sound, emptied, lines};
use crate::support::{Outcome, Sandbox};
use crate::turn::model::Model;

const PROFILES: [&str; 2] = ["default", "other"];
const KEY: &str = "ghp_0123456789abcdefGHIJ";
const KEPT: &str = ".petasos/kept/kept.db";

/// The text of each message, in order, by session.
type Sessions = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug)]
pub enum Step {
    Delete(String),
    Prune,
    Undo,
    Move(String),
    Branch(String),
    Turn(String),
    Export,
    Backup,
    Restore,
    Repair,
    Keep,
    /// `prune --keep`
    MoveOut,
    /// `keep --restore`, once Hermes has deleted it.
    BringBack(String),
    Scrub,
}

#[derive(Clone, Default)]
pub struct Known {
    /// By profile and session: the transcript at the start and after each turn.
    versions: BTreeMap<(&'static str, String), Vec<Vec<String>>>,
    /// After a restore, a session may be in an earlier version, or only in the store that was set aside. The
    /// same holds once a kept copy has outlived its original, which is in the trash.
    was_restored: bool,
    backup: String,
    /// The commands so far, for a failure's message.
    history: Vec<String>,
}

pub struct World {
    sandbox: Sandbox,
    known: Known,
    /// Whether random steps use the kept store.
    pub keeps: bool,
    _model: Model,
}

impl World {
    pub fn new(release: &str, mode: &str) -> Self {
        let (sandbox, model) = (emptied(release), Model::start());
        sandbox.configure(&format!(
            "sessions: {{auto_prune: false}}\nmodel: {{provider: custom, default: m, base_url: '{}'}}\n",
            model.url
        ));
        fs::create_dir_all(sandbox.home.join("profiles/other")).unwrap();
        let (seed, mut known) = (sandbox.seed(), Known::default());
        // The long one takes two transactions to delete or to bring back.
        for (id, count, bytes) in [("short", 2, 0), (super::LONG, 8, 90_000), ("third", 4, 0)] {
            seed.session(id, 1_000.0 + f64::from(count), ENDED);
            let texts: Vec<_> = (0..count).map(|number| format!("{id} {number}")).collect();
            for (number, text) in texts.iter().enumerate() {
                seed.message(id, ["user", "assistant"][number % 2], text, 2_000.0 + number as f64);
                seed.with(&format!("reasoning = hex(zeroblob({}))", bytes / 2));
            }
            known.versions.insert(("default", id.into()), vec![texts]);
        }
        drop(seed);
        sandbox.sql(&format!("VACUUM; PRAGMA journal_mode = {mode}"));
        let mut world = Self { sandbox, known, keeps: false, _model: model };
        world.run(&Step::Backup, None);
        world
    }

    pub fn save(&self) -> Known {
        copy_folder(&self.sandbox.home, &self.sandbox.path("saved"));
        self.known.clone()
    }

    pub fn load(&mut self, saved: &Known) {
        copy_folder(&self.sandbox.path("saved"), &self.sandbox.home);
        self.known = saved.clone();
    }

    pub fn random_step(&self, dice: &mut fastrand::Rng) -> Step {
        let stored: Vec<_> = self.stored("default").into_keys().collect();
        let id = match dice.choice(&stored) {
            Some(id) if dice.bool() || !stored.iter().any(|id| id == super::LONG) => id.clone(),
            Some(_) => super::LONG.into(),
            None => return Step::Undo,
        };
        let has_trash = !self.sandbox.ids(&["trash"]).is_empty();
        match dice.u32(0..if self.keeps { 19 } else { 12 }) {
            0 | 1 => Step::Delete(id),
            2 => Step::Prune,
            3..=5 if has_trash => Step::Undo,
            3 | 6 if !self.known.versions.contains_key(&("other", id.clone())) => Step::Move(id),
            4 | 7 => Step::Branch(id),
            5 | 6 | 8 => Step::Turn(id),
            9 => dice.choice([Step::Export, Step::Backup]).unwrap(),
            10 => Step::Restore,
            11 => Step::Repair,
            12..=14 => Step::Keep,
            15 => Step::MoveOut,
            16 | 17 => Step::BringBack(id),
            _ => Step::Scrub,
        }
    }

    /// What Hermes or the user would have done first.
    pub fn prepare(&self, step: &Step) {
        match step {
            Step::Delete(_) | Step::Prune | Step::MoveOut | Step::Move(_) => {
                self.sandbox.sql(&format!("UPDATE sessions SET {ENDED} WHERE ended_at IS NULL"));
            }
            Step::BringBack(id) => {
                self.sandbox.json(&["keep"]);
                self.sandbox.let_hermes_delete(&format!("id = '{id}'"));
            }
            Step::Scrub => self
                .sandbox
                .sql(&format!("UPDATE messages SET reasoning = '{KEY}' WHERE length(reasoning) < 99")),
            Step::Repair => self.sandbox.sql("UPDATE sessions SET model_config = '{' WHERE id = 'third'"),
            _ => {}
        }
    }

    /// Returns whether the command came to its end before the kill.
    pub fn run(&mut self, step: &Step, kill_at: Option<u32>) -> bool {
        let name = format!("number {}", self.known.history.len());
        let (file, before) =
            (self.sandbox.home.join(&name).to_str().unwrap().to_owned(), self.stored("default"));
        let arguments: &[&str] = match step {
            Step::Delete(id) => &["delete", id],
            Step::Prune => &["prune", "--min-messages", "3"],
            Step::Undo => &["undo"],
            Step::Move(id) => &["move", id, "--to", "other"],
            Step::Branch(id) => &["branch", id],
            Step::Turn(id) => &["--engine", "direct", "--no-create", "--resume", id, "-z", &name],
            Step::Export => &["export", &file],
            Step::Backup => &["backup", &file],
            Step::Restore => &["restore", &self.known.backup.clone()],
            Step::Repair => &["repair"],
            Step::Keep => &["keep"],
            Step::MoveOut => &["prune", "--keep", "--min-messages", "3"],
            Step::BringBack(id) => &["keep", "--restore", id],
            Step::Scrub => &["secrets", "--scrub"],
        };
        let arguments = [arguments, &["--yes", "--json"]].concat();
        let outcome = self.sandbox.run_until_killed(kill_at.unwrap_or(0), &arguments);
        self.known
            .history
            .push(format!("{step:?}, killed at {kill_at:?}: {:?} {}", outcome.code, outcome.stderr));
        self.judge_exit(step, &outcome);
        self.learn(step, &outcome, &name, &before);
        if matches!(step, Step::Move(_)) && outcome.code.is_none() {
            self.check_whole_or_reported();
            self.run(step, None);
        }
        outcome.code.is_some()
    }

    /// A command may fail only for a reason that the sequence gives it.
    fn judge_exit(&self, step: &Step, outcome: &Outcome) {
        if matches!(outcome.code, None | Some(0)) {
            return;
        }
        let is_expected = match (outcome.error()["kind"].as_str().unwrap_or_default(), step) {
            ("not_found", _) | ("incomplete", Step::Export | Step::Backup) => true,
            ("conflict", Step::Undo) => self.known.was_restored,
            _ => false,
        };
        assert!(is_expected, "a command failed\n{}", self.story());
    }

    fn learn(&mut self, step: &Step, outcome: &Outcome, name: &str, before: &Sessions) {
        let (is_done, file) = (outcome.code == Some(0), self.sandbox.home.join(name));
        if matches!(step, Step::Move(_)) && self.keeps && !is_done {
            self.known.was_restored = true;
        }
        let now = self.stored("default");
        match step {
            Step::Turn(id) => {
                let texts = now.get(id).filter(|texts| texts.iter().any(|text| text == name));
                assert!(texts.is_some() || !is_done, "a turn is lost\n{}", self.story());
                if let Some(texts) = texts {
                    self.require_whole("default", id, &texts[..texts.len() - 2], "a turn went on from");
                    self.known.versions.get_mut(&("default", id.clone())).unwrap().push(texts.clone());
                }
            }
            Step::Branch(parent) => {
                let new = now
                    .into_iter()
                    .find(|(id, _)| !self.known.versions.contains_key(&("default", id.clone())));
                assert!(new.is_some() || !is_done, "a branch is lost\n{}", self.story());
                if let Some((id, texts)) = new {
                    self.require_whole("default", parent, &texts, "a branch was made of");
                    self.known.versions.insert(("default", id), vec![texts]);
                }
            }
            Step::Move(id) => match self.stored("other").remove(id) {
                Some(texts) => {
                    // As after an undo, a kill may leave part of it. That must be reported, and the next move must end it.
                    let texts =
                        if outcome.code.is_none() { before.get(id).cloned().unwrap_or(texts) } else { texts };
                    self.require_whole("default", id, &texts, "a move copied");
                    self.known.versions.insert(("other", id.clone()), vec![texts]);
                }
                None => assert!(!is_done, "a move made no copy\n{}", self.story()),
            },
            Step::Export if is_done => assert_eq!(exported(&fs::read_to_string(file).unwrap()), *before),
            Step::Backup if is_done => {
                for (id, texts) in sessions_in(&file, "messages") {
                    self.require_whole("default", &id, &texts, "a backup has");
                }
                self.known.backup = file.to_str().unwrap().into();
            }
            Step::Restore => self.known.was_restored = true,
            Step::Keep if is_done => {
                let copies = self.sessions_in_copy(&self.sandbox.home.join(KEPT), "messages");
                assert!(
                    before
                        .iter()
                        .all(|(id, texts)| copies.get(id) == Some(texts)
                            || !self.is_whole("default", id, texts)),
                    "{}",
                    self.story()
                );
            }
            Step::BringBack(id) if is_done => {
                let store = self.sessions_in_copy(&self.sandbox.store(), "messages");
                self.require_whole("default", id, &store[id], "a restore brought back");
            }
            Step::Scrub if is_done => {
                let named = outcome.json()["copies_left"].to_string();
                for (path, _) in self
                    .sandbox
                    .files()
                    .iter()
                    .filter(|(_, bytes)| memchr::memmem::find(bytes, KEY.as_bytes()).is_some())
                {
                    assert!(
                        named.contains(path.to_str().unwrap()) && !path.ends_with(KEPT),
                        "{path:?}\n{}",
                        self.story()
                    );
                }
            }
            Step::Prune | Step::MoveOut if self.keeps => self.known.was_restored = true,
            Step::Delete(_) if self.keeps && !is_done => self.known.was_restored = true,
            _ => {}
        }
    }

    fn is_whole(&self, profile: &'static str, id: &str, texts: &[String]) -> bool {
        let versions = &self.known.versions[&(profile, id.to_owned())];
        versions.iter().rev().take(if self.known.was_restored { usize::MAX } else { 1 }).any(|it| it == texts)
    }

    fn require_whole(&self, profile: &'static str, id: &str, texts: &[String], what: &str) {
        assert!(self.is_whole(profile, id, texts), "{what} only part of {id}: {texts:?}\n{}", self.story());
    }

    pub fn check_whole_or_reported(&self) {
        for profile in PROFILES {
            for (id, texts) in
                self.stored(profile).into_iter().filter(|(id, texts)| !self.is_whole(profile, id, texts))
            {
                for reader in [&["show", &id][..], &["export", "-"], &["doctor"]] {
                    let outcome = self.sandbox.run(&[reader, &["-p", profile]].concat());
                    assert_eq!(
                        outcome.code,
                        Some(1),
                        "{reader:?} takes {texts:?} for all of {id}\n{}",
                        self.story()
                    );
                }
            }
        }
    }

    /// Undoes all that can be undone. A restore leaves some messages in the store that it set aside, and some
    /// in the trash beside an earlier version in the store.
    pub fn check_each_message_exists_once(&self) {
        for entry in self.sandbox.ids(&["trash"]) {
            self.judge_exit(&Step::Undo, &self.sandbox.run(&["undo", &entry, "--json"]));
        }
        let own = self.sandbox.home.join(".petasos");
        let in_trash = ["trash", "kept/trash"].into_iter().flat_map(|folder| entries(&own.join(folder)));
        let in_trash = in_trash.map(|it| (it.join("rows.db"), "rows_messages"));
        let set_aside: Vec<_> =
            entries(&own.join("backups")).into_iter().map(|it| (it.join("state.db"), "messages")).collect();
        // A restore keeps no second copy of a store that a killed repair has just kept.
        let copies =
            set_aside.iter().filter(|(file, _)| file.to_str().unwrap().contains("before-restore")).count();
        let has_own_copy =
            copies >= self.known.history.iter().filter(|step| step.starts_with("Restore")).count();
        let is_kept = |(file, _): &(PathBuf, _)| {
            self.known.was_restored && !(has_own_copy && file.to_str().unwrap().contains("before-repair"))
        };
        let elsewhere: Vec<_> = in_trash
            .chain(set_aside)
            .filter(is_kept)
            .map(|(file, table)| self.sessions_in_copy(&file, table))
            .chain([self.sessions_in_copy(&self.sandbox.home.join(KEPT), "messages")])
            .collect();
        let stores = BTreeMap::from(PROFILES.map(|profile| (profile, self.stored(profile))));
        for ((profile, id), versions) in &self.known.versions {
            let stored = stores[profile].get(id);
            stored.inspect(|texts| self.require_whole(profile, id, texts, "in the end the store has"));
            let copies = elsewhere.iter().filter_map(|sessions| sessions.get(id)).chain(stored);
            let found: BTreeSet<_> = copies.flatten().collect();
            let lost: Vec<_> = versions.iter().flatten().filter(|text| !found.contains(text)).collect();
            assert!(lost.is_empty(), "these messages of {id} are lost: {lost:?}\n{}", self.story());
        }
        assert!(self.known.was_restored || self.sandbox.ids(&["trash"]).is_empty(), "{}", self.story());
        assert_eq!(self.sandbox.value::<String>("PRAGMA integrity_check(messages)"), "ok");
        assert_sound(&self.sandbox);
        if self.sandbox.home.join(KEPT).exists() {
            self.sandbox.assert_kept_store_is_sound();
        }
    }

    /// What is listed: the sessions of Hermes' store, and those that are only kept.
    fn stored(&self, profile: &str) -> Sessions {
        let folder = if profile == "default" {
            self.sandbox.home.clone()
        } else {
            self.sandbox.home.join("profiles/other")
        };
        let mut sessions = self.sessions_in_copy(&folder.join(KEPT), "messages");
        sessions.extend(self.sessions_in_copy(&folder.join("state.db"), "messages"));
        sessions
    }

    /// Opening the database itself would finish what a kill left.
    fn sessions_in_copy(&self, database: &Path, table: &str) -> Sessions {
        let copy = self.sandbox.path("tmp/copy.db");
        for ending in ["", "-wal", "-journal", "-shm"] {
            let [from, to] = [database, &copy].map(|path| format!("{}{ending}", path.display()));
            let _ = fs::remove_file(&to);
            if Path::new(&from).exists() && ending != "-shm" {
                fs::copy(from, to).unwrap();
            }
        }
        sessions_in(&copy, table)
    }

    fn story(&self) -> String {
        self.known.history.join("\n")
    }
}

fn sessions_in(database: &Path, table: &str) -> Sessions {
    let (db, mut sessions) = (Connection::open(database).unwrap(), Sessions::new());
    if !db.table_exists(None, table).unwrap() {
        return sessions;
    }
    let owners = table.replace("messages", "sessions");
    let replayed = if db.column_exists(None, table, "active").unwrap() { "m.active IS NOT 0" } else { "1" };
    let sql = format!(
        "SELECT s.id, m.content FROM {owners} s LEFT JOIN {table} m ON m.session_id = s.id AND {replayed} ORDER BY m.id"
    );
    let mut rows = db.prepare(&sql).unwrap();
    for row in rows.query_map([], |row| Ok((row.get(0)?, row.get::<_, Option<String>>(1)?))).unwrap() {
        let (id, text) = row.unwrap();
        sessions.entry(id).or_default().extend(text);
    }
    sessions
}

fn exported(text: &str) -> Sessions {
    let text_of = |value: &Value| value.as_str().unwrap().to_owned();
    let session = |record: Value| {
        (
            text_of(&record["id"]),
            record["messages"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["active"] != 0)
                .map(|it| text_of(&it["content"]))
                .collect(),
        )
    };
    lines(text).into_iter().map(session).collect()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
        .collect()
}

fn copy_folder(from: &Path, to: &Path) {
    let _ = fs::remove_dir_all(to);
    assert!(Command::new("cp").arg("-a").args([from, to]).status().unwrap().success());
}
