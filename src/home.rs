//! Hermes homes and profiles, found by Hermes' own rules, and our folder inside one.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::Node;
use crate::install::Install;
use crate::{Environment, Error, OnPath, Result, config, files};

const DEFAULT_PROFILE: &str = "default";

/// One Hermes home: the folder that holds a `state.db`.
#[derive(Clone, Debug)]
pub struct Home {
    path: PathBuf,
    /// The home of the `default` profile, under which the others lie.
    root: PathBuf,
    install: Arc<Install>,
    store: WhichStore,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum WhichStore {
    Hermes,
    /// A file that is read in place of Hermes' store.
    Backup(PathBuf),
    /// The copies that petasos keeps. They have side files, a trash and backups of their own.
    Kept,
}

impl PartialEq for Home {
    fn eq(&self, other: &Self) -> bool {
        (&self.path, &self.root, &self.store) == (&other.path, &other.root, &other.store)
    }
}

impl Eq for Home {}

impl Home {
    /// The home that `hermes` would use, or that `hermes -p profile` would.
    pub fn find(environment: &Environment, profile: Option<&str>) -> Result<Self> {
        let named = environment.get("HERMES_HOME").map(|path| environment.absolute(path));
        let path = named.or_else(|| platform_default(environment)).ok_or_else(|| {
            Error::not_found("cannot find the Hermes home")
                .because("this user has no home folder")
                .with_hint("pass --home, or set HERMES_HOME")
        })?;
        let home = Self::at(&path, environment);
        match profile {
            Some(name) => home.with_profile(name),
            None if home.is_named_profile() => Ok(home),
            None => match home.active_profile() {
                Some(name) => home.with_profile(&name).map_err(|error| {
                    error.context(format!("cannot use {}", home.root.join("active_profile").display()))
                }),
                None => Ok(home),
            },
        }
    }

    /// Exactly this home, whatever profile is active.
    pub fn at(path: &Path, environment: &Environment) -> Self {
        let path = environment.absolute(path);
        let root = match platform_default(environment) {
            Some(default) if resolved(&path).starts_with(resolved(&default)) => default,
            _ => root_above_profile(&path).unwrap_or(&path).to_owned(),
        };
        Self {
            path,
            root,
            store: WhichStore::Hermes,
            install: Arc::new(Install::new(None, environment.clone())),
        }
    }

    /// The same home, used by the Hermes at `program`. Otherwise that is the one which
    /// [`Program::find`](crate::hermes::Program::find) finds by itself. It decides when conversations
    /// expire, and the layout of a new store.
    #[must_use]
    pub fn used_by(self, program: &Path) -> Self {
        let install = Install::new(Some(program.to_owned()), self.install.environment.clone());
        Self { install: install.into(), ..self }
    }

    /// The home of another profile under the same root.
    pub fn with_profile(&self, name: &str) -> Result<Self> {
        let name = name.trim().to_lowercase();
        if !is_profile_name(&name) {
            return Err(Error::usage(format!("{name:?} is not a profile name")).because(
                "a name has 1 to 64 letters, digits, '_' or '-', and starts with a letter or digit",
            ));
        }
        let home = self.profile_named(&name);
        if name == DEFAULT_PROFILE || home.path.is_dir() {
            return Ok(home);
        }
        let known: Vec<_> = self.profiles()?.iter().map(|home| home.profile().to_owned()).collect();
        Err(Error::not_found(format!("there is no profile {name:?}"))
            .because(format!("{} does not exist", home.path.display()))
            .with_hint(format!("choose one with -p: {}", known.join(", "))))
    }

    /// Every profile under this home's root: `default`, then the others by name.
    pub fn profiles(&self) -> Result<Vec<Self>> {
        let folder = self.root.join("profiles");
        let entries = files::if_present(fs::read_dir(&folder)).on_path("list", &folder)?;
        let mut names: Vec<_> = (entries.into_iter().flatten().flatten())
            .filter(|entry| entry.path().is_dir())
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| is_profile_name(name) && name != DEFAULT_PROFILE)
            .collect();
        names.sort();
        names.insert(0, DEFAULT_PROFILE.to_owned());
        Ok(names.iter().map(|name| self.profile_named(name)).collect())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn profile(&self) -> &str {
        let name = self.path.file_name().and_then(|name| name.to_str());
        name.filter(|_| self.is_named_profile()).unwrap_or(DEFAULT_PROFILE)
    }

    /// Where `state.db` is, or would be. It may be a link.
    pub fn store_path(&self) -> PathBuf {
        match &self.store {
            WhichStore::Hermes => self.path.join("state.db"),
            WhichStore::Backup(file) => file.clone(),
            WhichStore::Kept => self.own_path("kept.db"),
        }
    }

    /// The folder of the files that belong to the store's sessions.
    pub(crate) fn side_files(&self) -> PathBuf {
        if self.is_kept() { self.own_path("sessions") } else { self.path.join("sessions") }
    }

    /// Hermes' list of the chats that are open now.
    pub(crate) fn open_chats_path(&self) -> PathBuf {
        self.path.join("runtime/active_sessions.json")
    }

    /// The same home, with the kept store in place of Hermes'.
    pub(crate) fn kept(&self) -> Self {
        Self { store: WhichStore::Kept, ..self.clone() }
    }

    pub(crate) fn is_kept(&self) -> bool {
        self.store == WhichStore::Kept
    }

    /// The same home, in which a backup is read in place of the store. A folder stands for the `state.db` in it.
    pub(crate) fn with_backup(&self, named: &Path) -> Result<Self> {
        let path = self.install.environment.absolute(named);
        let path = if path.join("state.db").is_file() { path.join("state.db") } else { path };
        if !path.exists() {
            return Err(Error::not_found(format!("{} does not exist", path.display()))
                .with_hint("`petasos backups` lists the backups"));
        }
        Ok(Self { store: WhichStore::Backup(path), ..self.clone() })
    }

    pub(crate) fn without_backup(&self) -> Self {
        Self { store: WhichStore::Hermes, ..self.clone() }
    }

    pub(crate) fn reads_backup(&self) -> bool {
        matches!(self.store, WhichStore::Backup(_))
    }

    /// If this home has no store: a folder one level below or above it that has one.
    pub fn likely_meant(&self) -> Option<PathBuf> {
        if self.store_path().symlink_metadata().is_ok() || self.path.join(config::FILE_NAME).exists() {
            return None;
        }
        let mut below: Vec<_> =
            fs::read_dir(&self.path).into_iter().flatten().flatten().map(|it| it.path()).collect();
        below.sort();
        let above = self.path.parent().filter(|_| !self.is_named_profile()).map(Path::to_owned);
        below.into_iter().chain(above).find(|folder| folder.join("state.db").is_file())
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn install(&self) -> &Install {
        &self.install
    }

    /// Hermes' settings here, with an administrator's over the user's.
    pub(crate) fn settings(&self) -> Result<Node> {
        let mut settings = config::read_strictly(&self.path)?;
        settings.merge(config::read_managed(&self.install.environment));
        Ok(settings)
    }

    /// A command line that runs Hermes with `arguments` in this home, whichever profile is active.
    pub(crate) fn exact_hermes_command(&self, arguments: &str) -> String {
        let profile =
            if self.is_reached_by_profile() { format!(" -p {}", self.profile()) } else { String::new() };
        format!(
            "HERMES_HOME={} hermes{profile} {arguments}",
            shell_words::quote(&self.path.to_string_lossy())
        )
    }

    /// The shortest such command line from the user's shell, for a hint.
    pub fn hermes_command(&self, arguments: &str) -> String {
        let leads_here =
            |profile| Self::find(&self.install.environment, profile).is_ok_and(|it| it.path == self.path);
        if leads_here(None) {
            format!("hermes {arguments}")
        } else if leads_here(Some(self.profile())) {
            format!("hermes -p {} {arguments}", self.profile())
        } else {
            self.exact_hermes_command(arguments)
        }
    }

    /// Whether Hermes takes this root whatever folder inside it `HERMES_HOME` names.
    pub(crate) fn has_default_root(&self) -> bool {
        platform_default(&self.install.environment).is_some_and(|default| default == self.root)
    }

    /// A place in our own folder. Only actions create anything there.
    pub(crate) fn own_path(&self, name: &str) -> PathBuf {
        self.path.join(if self.is_kept() { ".petasos/kept" } else { ".petasos" }).join(name)
    }

    /// Whether Hermes keeps to this home when `HERMES_HOME` names it, whatever profile is active.
    pub(crate) fn is_named_profile(&self) -> bool {
        root_above_profile(&self.path).is_some()
    }

    /// Whether `hermes -p` with this home's profile leads here.
    pub(crate) fn is_reached_by_profile(&self) -> bool {
        is_profile_name(self.profile())
            && resolved(&self.profile_named(self.profile()).path) == resolved(&self.path)
    }

    /// The profile that `active_profile` selects. Like Hermes, this ignores a file that cannot be read.
    pub(crate) fn active_profile(&self) -> Option<String> {
        let text = fs::read_to_string(self.root.join("active_profile")).ok()?;
        let name = text.trim_start_matches('\u{feff}').trim();
        (!name.is_empty() && name != DEFAULT_PROFILE).then(|| name.to_owned())
    }

    /// The kanban databases that exist. All profiles share them.
    pub(crate) fn kanban_databases(&self, environment: &Environment) -> Vec<PathBuf> {
        if self.is_kept() {
            return Vec::new();
        }
        let variable = |name| environment.get(name).map(|path| environment.absolute(path));
        let base = variable("HERMES_KANBAN_HOME").unwrap_or_else(|| self.root.clone());
        let boards = fs::read_dir(base.join("kanban/boards")).into_iter().flatten().flatten();
        let mut paths: Vec<_> = boards.map(|board| board.path().join("kanban.db")).collect();
        paths.push(base.join("kanban.db"));
        paths.extend(variable("HERMES_KANBAN_DB"));
        paths.retain(|path| path.is_file());
        paths.sort();
        paths.dedup();
        paths
    }

    fn profile_named(&self, name: &str) -> Self {
        let path =
            if name == DEFAULT_PROFILE { self.root.clone() } else { self.root.join("profiles").join(name) };
        Self { path, store: WhichStore::Hermes, ..self.clone() }
    }
}

fn platform_default(environment: &Environment) -> Option<PathBuf> {
    let mut name = std::ffi::OsString::from(".hermes");
    name.push(environment.get("HERMES_DATA_DIR_SUFFIX").unwrap_or_default());
    Some(environment.user_home()?.join(name))
}

fn root_above_profile(path: &Path) -> Option<&Path> {
    path.parent().filter(|parent| parent.ends_with("profiles"))?.parent()
}

fn is_profile_name(name: &str) -> bool {
    let plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    name.len() <= 64
        && name.bytes().next().is_some_and(plain)
        && name.bytes().all(|byte| plain(byte) || byte == b'_' || byte == b'-')
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
