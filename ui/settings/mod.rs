//! Our own settings file: the theme, the keys, the first view, the engine, the resume command, the hosts
//! and the rules.
//!
//! Only the browser, a coloured `show`, `settings`, `maintain`, a turn without `--engine` and a command that names a host
//! read it, so it changes no other command's result.

mod document;
mod hosts;
mod keys;
mod parse;
mod resume;
mod rules;
mod template;

use std::path::{Path, PathBuf};

use petasos::maintain::Rules;
use petasos::service::remote::HostSettings;
use petasos::{Environment, Error, turn};

use crate::commands::{Keymap, View};
use crate::theme::{THEMES, Theme};
use document::{Mistake, Setting};
use parse::COLOURS;

pub use resume::ResumeCommand;
pub use template::template;

const VARIABLE: &str = "PETASOS_SETTINGS";

pub const VIEWS: [(&str, View); 9] = [
    ("sessions", View::Sessions),
    ("pinned", View::Pinned),
    ("activity", View::Activity),
    ("jobs", View::Jobs),
    ("stats", View::Stats),
    ("doctor", View::Doctor),
    ("archived", View::Archived),
    ("space", View::Space),
    ("trash", View::Trash),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// Your real agent, with its tools and memory
    Hermes,
    /// The same agent in your running gateway, with no start-up time
    Gateway,
    /// The model alone, called by petasos: no tools, and no start-up time
    Direct,
}

pub const ENGINES: [(&str, Engine); 3] =
    [("hermes", Engine::Hermes), ("gateway", Engine::Gateway), ("direct", Engine::Direct)];

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The built-in theme that `theme` starts from.
    pub theme_name: &'static str,
    pub theme: Theme,
    /// What `[colours]` sets, as it is written there.
    pub colours: Vec<(String, String)>,
    pub view: View,
    pub engine: Engine,
    pub keys: Keymap,
    pub resume: Option<ResumeCommand>,
    pub rules: Rules,
    pub hosts: Vec<HostSettings>,
}

impl Default for Settings {
    fn default() -> Self {
        let (theme_name, theme) = THEMES[0];
        let (colours, keys, resume, rules, hosts) = Default::default();
        Self {
            theme_name,
            theme,
            colours,
            view: View::Sessions,
            engine: Engine::Hermes,
            keys,
            resume,
            rules,
            hosts,
        }
    }
}

/// Where the file is, or would be.
pub fn path(environment: &Environment) -> Option<PathBuf> {
    let usual =
        || Some(directories::ProjectDirs::from("", "", "petasos")?.config_dir().join("settings.toml"));
    environment.get(VARIABLE).map(|path| environment.absolute(path)).or_else(usual)
}

impl Settings {
    /// The settings, or every mistake in them in the order of their lines.
    pub fn load(environment: &Environment) -> Result<Self, Vec<Error>> {
        let Some(path) = path(environment) else { return Ok(Self::default()) };
        match turn::read_settings_file(&path).map_err(|error| vec![error])? {
            Some(text) => parse::settings(&text, &path, environment),
            None if environment.get(VARIABLE).is_some() => Err(vec![missing(&path)]),
            None => Ok(Self::default()),
        }
    }

    /// The engine must not be changed unasked.
    pub fn engine(environment: &Environment) -> Result<Engine, Error> {
        Self::load_for("engine", environment)
            .map(|it| it.engine)
            .map_err(|it| it.context("cannot tell which engine to use"))
    }

    /// A name must not come to mean another machine or home.
    pub fn hosts(environment: &Environment) -> Result<Vec<HostSettings>, Error> {
        Self::load_for("host", environment)
            .map(|it| it.hosts)
            .map_err(|it| it.context("cannot tell which hosts there are"))
    }

    /// A mistake counts only if a line of the file starts with `name`.
    fn load_for(name: &str, environment: &Environment) -> Result<Self, Error> {
        Self::load(environment).or_else(|mistakes| {
            let text =
                path(environment).and_then(|path| turn::read_settings_file(&path).ok()?).unwrap_or_default();
            let has_it = text
                .lines()
                .any(|line| line.trim_start_matches([' ', '\t', '[']).to_lowercase().starts_with(name));
            mistakes.into_iter().next().filter(|_| has_it).map_or_else(|| Ok(Self::default()), Err)
        })
    }

    /// A slip in a colour must not keep anyone from their history, so it gives the defaults and a warning.
    pub fn load_or_default(environment: &Environment) -> (Self, Option<Error>) {
        match Self::load(environment) {
            Ok(settings) => (settings, None),
            Err(mistakes) => {
                let context = match mistakes.len() {
                    1 => "the settings are ignored".to_owned(),
                    count => format!(
                        "the settings are ignored because of {count} mistakes, which `petasos settings` lists"
                    ),
                };
                (Self::default(), mistakes.into_iter().next().map(|first| first.context(context)))
            }
        }
    }
}

fn missing(path: &Path) -> Error {
    Error::not_found(format!("there is no file {}", path.display()))
        .because(format!("{VARIABLE} names it"))
        .with_hint("`petasos settings --edit` makes it")
}
