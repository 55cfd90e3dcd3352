//! The overlay home: a private `config.yaml`, and links to everything else in the real home.

mod folder;
mod merge_back;
mod traces;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::{Launch, option_meant, root_link};
use crate::config::Overrides;
use crate::platform::files::symlink;
use crate::{Environment, Error, Home, OnPath, Result, WaitPolicy, config, files, store};

pub(crate) use folder::RunFolder;

const CONFIG: &str = config::FILE_NAME;
/// Hermes copies its settings into `config` in here, and falls back on the newest copy if they break.
const BACKUPS: &str = "backups";
const STORE_ENTRIES: [&str; 2] = ["sessions", "state.db"];
/// Made in the real home first, so that what Hermes puts there lands at once and is shared between runs.
const FOLDERS: [&str; 11] = [
    "sessions",
    "memories",
    "skills",
    "cron",
    "hooks",
    "pairing",
    "logs",
    "sandboxes",
    "bin",
    "cache",
    "runtime",
];
/// Linked even when absent: writing through the link makes the real file.
const FILES: [&str; 9] = [
    "auth.json",
    "auth.lock",
    ".env",
    "SOUL.md",
    "kanban.db",
    "kanban.db.init.lock",
    ".hermes_history",
    ".update_check",
    ".skills_prompt_snapshot.json",
];
/// `active_profile` would lead Hermes out of the overlay.
const NOT_LINKED: [&str; 3] = [BACKUPS, ".petasos", "active_profile"];

/// A temporary Hermes home with changed settings. Dropping it does what [`Self::close`] does.
#[derive(Debug)]
pub struct Overlay {
    folder: RunFolder,
    /// Hermes would look for the boards that all profiles share above the overlay.
    kanban_home: Option<PathBuf>,
}

/// What making an overlay would do.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OverlayPlan {
    /// The folder in which the overlay would be made.
    pub parent: PathBuf,
    /// The dotted keys that would change.
    pub settings: Vec<String>,
    /// What would first be made in the real home.
    pub creates: Vec<String>,
    pub links: Vec<OsString>,
}

impl Overlay {
    /// Checks all that [`Self::create`] would, and touches nothing.
    pub fn plan(home: &Home, overrides: &Overrides) -> Result<OverlayPlan> {
        overrides.applied_to(home)?;
        store::create::check_no_stranded_log(home)?;
        let provided = FOLDERS.into_iter().chain(["state.db"]);
        Ok(OverlayPlan {
            parent: RunFolder::parent(home),
            settings: overrides.keys(),
            creates: provided.filter(|name| !home.path().join(name).exists()).map(Into::into).collect(),
            links: linked_names(home)?.into_iter().collect(),
        })
    }

    /// Makes the overlay, and first the store of `home` if it has none.
    pub fn create(
        home: &Home,
        overrides: &Overrides,
        environment: &Environment,
        policy: &WaitPolicy,
    ) -> Result<Self> {
        let config = overrides.applied_to(home)?;
        store::create(home, policy)?;
        Self::build(home, home, &config.to_string(), environment)
    }

    /// The sessions come from `store_home`, which must have a store, and all else from `home`.
    pub(crate) fn build(
        home: &Home,
        store_home: &Home,
        config: &str,
        environment: &Environment,
    ) -> Result<Self> {
        let real_path = |name: &Path| {
            let is_of_store = STORE_ENTRIES.iter().any(|entry| name == *entry);
            if is_of_store { store_home } else { home }.path().join(name)
        };
        FOLDERS.iter().try_for_each(|name| files::make_private_folder(&real_path(name.as_ref())))?;
        let folder = RunFolder::create(home)?;
        for name in linked_names(home)? {
            let link = folder.path.join(&name);
            symlink(real_path(name.as_ref()), &link).on_path("create", &link)?;
        }
        link_backups(home, &folder.path)?;
        files::replace(&folder.path.join(CONFIG), config.as_bytes())?;
        let kanban_home = environment.get("HERMES_KANBAN_HOME").is_none().then(|| home.root().to_owned());
        Ok(Self { folder, kanban_home })
    }

    /// Gives the overlay a `.env` of its own: the real one, and then these lines, which win.
    pub(crate) fn override_variables(&self, lines: &str) -> Result<()> {
        let (link, private) = (self.path().join(".env"), self.folder.throw_away_home().join(".env"));
        let real = crate::text_file::read_settings_file(&link)?.unwrap_or_default();
        files::make_private_folder(files::folder_of(&private))?;
        files::replace(&private, format!("{real}\n{lines}").as_bytes())?;
        fs::remove_file(&link).and_then(|()| symlink(&private, &link)).on_path("replace", &link)
    }

    /// Its `config.yaml` and `.env`, where those are not the real ones, each with its text.
    pub(crate) fn own_settings(&self) -> Vec<(&'static str, Vec<u8>)> {
        let files =
            [(CONFIG, self.path().join(CONFIG)), (".env", self.folder.throw_away_home().join(".env"))];
        files.into_iter().filter_map(|(name, path)| Some((name, fs::read(path).ok()?))).collect()
    }

    /// Keeps those of [`Self::own_settings`] that are no longer as they were `before`. Returns a warning for each.
    pub(crate) fn keep_changed_settings(&self, before: &[(&str, Vec<u8>)]) -> Vec<Error> {
        let aside = self.folder.rescue_folder();
        let keep = |(name, text): (&str, Vec<u8>)| {
            let place = aside.join(name);
            let warning = Error::conflict(format!("a change that Hermes made to {name} does not last"))
                .because("the turn ran on a copy of it, which denies dangerous commands");
            match files::make_private_folder(&aside).and_then(|()| files::replace(&place, &text)) {
                Ok(()) => warning.with_hint(format!("the changed file is saved as {}", place.display())),
                Err(error) => warning.because(error),
            }
        };
        self.own_settings().into_iter().filter(|file| !before.contains(file)).map(keep).collect()
    }

    pub fn path(&self) -> &Path {
        &self.folder.path
    }

    /// Refuses arguments with which Hermes would leave the home that petasos chose.
    pub fn check_arguments(arguments: &[OsString]) -> Result<()> {
        let mut options = arguments.iter().take_while(|argument| *argument != "--" && *argument != "--args");
        if options.any(|it| option_meant(it, &["-p", "--profile"]).is_some()) {
            return Err(Error::usage("a profile cannot be passed on to Hermes")
                .because("it would then use other settings and another store")
                .with_hint("put -p NAME before the `--`"));
        }
        Ok(())
    }

    /// The command of `launch`, aimed at this overlay. The overlay counts as in use while that runs.
    pub fn command(&self, launch: &Launch) -> Result<Command> {
        let mut command = self.redirect(launch.clone())?.command();
        self.pass_to(&mut command)?;
        Ok(command)
    }

    pub(crate) fn redirect(&self, mut launch: Launch) -> Result<Launch> {
        (launch.home, launch.profile) =
            (root_link::make(&launch.program, &self.folder.home, self.path())?, None);
        Ok(launch)
    }

    pub(crate) fn pass_to(&self, command: &mut Command) -> Result<()> {
        command.envs(self.kanban_home.iter().map(|folder| ("HERMES_KANBAN_HOME", folder)));
        self.folder.lock.pass_to(command)
    }

    /// Moves the files that Hermes made to the real home and removes the overlay. Returns any warnings.
    pub fn close(mut self) -> Vec<Error> {
        self.folder.close()
    }
}

fn linked_names(home: &Home) -> Result<BTreeSet<OsString>> {
    let entries = files::if_present(fs::read_dir(home.path())).on_path("list", home.path())?;
    let present = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
    let always = FOLDERS.iter().chain(&FILES).chain(&STORE_ENTRIES).map(OsString::from);
    // SQLite puts side files beside a link's target by itself.
    let is_linked = |name: &OsString| {
        !NOT_LINKED.iter().any(|it| name == it)
            && !holds_settings(name.as_ref())
            && database_of(name.as_ref()).is_none()
    };
    Ok(present.chain(always).filter(is_linked).collect())
}

/// The other kinds of backups are shared with the real home.
fn link_backups(home: &Home, overlay: &Path) -> Result<()> {
    for entry in fs::read_dir(home.path().join(BACKUPS)).into_iter().flatten().flatten() {
        let name = Path::new(BACKUPS).join(entry.file_name());
        if !holds_settings(&name) {
            files::make_private_folder(&overlay.join(BACKUPS))?;
            symlink(entry.path(), overlay.join(&name)).on_path("create", &overlay.join(&name))?;
        }
    }
    Ok(())
}

/// Whether this entry of a home is its settings, or where Hermes copies them. Those of one run can hold a
/// key, and must end with the run.
fn holds_settings(name: &Path) -> bool {
    name.as_os_str().as_encoded_bytes().starts_with(CONFIG.as_bytes())
        || name == Path::new(BACKUPS).join("config")
}

/// The database whose side file this is.
fn database_of(path: &Path) -> Option<PathBuf> {
    let extension = path.extension()?.to_str()?;
    matches!(extension, "db-wal" | "db-shm" | "db-journal").then(|| path.with_extension("db"))
}
