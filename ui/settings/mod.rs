//! Our own settings file: the theme, the keys, the first view, the resume command and the rules.
//!
//! Only the browser, a coloured `show`, `settings` and `maintain` read it, so it changes no other command's result.

mod document;
mod keys;
mod parse;
mod resume;
mod rules;
mod template;

use std::path::{Path, PathBuf};

use petasos::maintain::Rules;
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

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The built-in theme that `theme` starts from.
    pub theme_name: &'static str,
    pub theme: Theme,
    /// What `[colours]` sets, as it is written there.
    pub colours: Vec<(String, String)>,
    pub view: View,
    pub keys: Keymap,
    pub resume: Option<ResumeCommand>,
    pub rules: Rules,
}

impl Default for Settings {
    fn default() -> Self {
        let (theme_name, theme) = THEMES[0];
        let (colours, keys, resume, rules) = Default::default();
        Self { theme_name, theme, colours, view: View::Sessions, keys, resume, rules }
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

    /// A slip in a colour must not keep anyone from their history, so it gives the defaults and a warning.
    pub fn load_or_default(environment: &Environment) -> (Self, Option<Error>) {
        match Self::load(environment) {
            Ok(settings) => (settings, None),
            Err(mistakes) => {
                let context = match mistakes.len() {
                    1 => "the settings are ignored".to_owned(),
                    count => format!(
                        "the settings are ignored, for {count} mistakes that `petasos settings` lists"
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
