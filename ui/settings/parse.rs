//! From the text of a settings file to settings, or to its mistakes.

use std::path::Path;

use petasos::{Environment, Error};
use ratatui::style::Color;
use toml::de::DeTable;

use super::document::quoted;
use super::{ENGINES, Mistake, ResumeCommand, Setting, Settings, VIEWS, document, hosts, keys, rules};
use crate::theme::{ROLES, Role, THEMES};

const VERSION: &str = "1";
const NAMES: [&str; 10] =
    ["version", "theme", "view", "engine", "colours", "keys", "resume", "maintain", "rule", "hosts"];
/// More than these are likelier the wrong file than slips.
const MOST_MISTAKES: usize = 20;

/// The terminal's own, in the order of their numbers.
pub const COLOURS: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

pub fn settings(text: &str, path: &Path, environment: &Environment) -> Result<Settings, Vec<Error>> {
    let mut mistakes = Vec::new();
    match DeTable::parse(text) {
        Ok(table) => {
            let settings = from_table(table.get_ref(), text, environment, &mut mistakes);
            if mistakes.is_empty() {
                return Ok(settings);
            }
        }
        Err(error) => mistakes.push(bad_syntax(&error, text)),
    }
    mistakes.sort_by_key(|mistake| mistake.at);
    let errors = mistakes.into_iter().take(MOST_MISTAKES).map(|Mistake { at, cause, hint }| {
        let line = document::line_at(text, at);
        Error::usage(format!("{}, line {line}", path.display())).because(cause).with_hint(hint)
    });
    Err(errors.collect())
}

fn bad_syntax(error: &toml::de::Error, text: &str) -> Mistake {
    let at = text.floor_char_boundary(error.span().map_or(0, |span| span.start));
    let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    let hint = if line.contains(['“', '”', '‘', '’']) {
        "use straight quotes"
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "the line holds an unusual space: type it again"
    } else if error.message().contains("duplicate") {
        "give each name and each [section] once"
    } else {
        "write name = \"value\", and start a comment with #"
    };
    let cause = format!("{} is not valid TOML: {}", quoted(line.trim()), error.message());
    Mistake { at, cause, hint: hint.to_owned() }
}

fn from_table(
    table: &DeTable,
    text: &str,
    environment: &Environment,
    mistakes: &mut Vec<Mistake>,
) -> Settings {
    let (mut settings, mut colours) = (Settings::default(), Vec::new());
    for setting in document::settings_in(table) {
        let outcome = match setting.name {
            "version" => check_version(setting),
            "theme" => setting.choice(&THEMES).map(|it| (settings.theme_name, settings.theme) = it),
            "view" => setting.choice(&VIEWS).map(|(_, view)| settings.view = view),
            "engine" => setting.choice(&ENGINES).map(|(_, engine)| settings.engine = engine),
            "colours" | "colors" => setting.section().map(|section| colours.extend(section)),
            "keys" => setting.section().map(|section| settings.keys = keys::keymap(section, mistakes)),
            "resume" => ResumeCommand::of(setting).map(|command| settings.resume = command),
            "maintain" => rules::backups(setting).map(|count| settings.rules.backups = count),
            "hosts" | "host" => setting.section().map(|section| {
                let all = section
                    .into_iter()
                    .filter_map(|it| hosts::host(it).map_err(|mistake| mistakes.push(mistake)).ok());
                settings.hosts.extend(all);
            }),
            "rule" | "rules" => {
                let all = setting.items().into_iter().filter_map(|it| {
                    rules::rule(it, text, environment).map_err(|mistake| mistakes.push(mistake)).ok()
                });
                settings.rules.rules.extend(all);
                Ok(())
            }
            name => Err(setting.unknown("setting", name, &NAMES)),
        };
        mistakes.extend(outcome.err());
    }
    for setting in colours {
        match role(setting).and_then(|role| Ok((role, colour(setting)?))) {
            Ok((role, (name, colour))) => {
                settings.theme.set(role, colour);
                settings.colours.push((setting.name.to_owned(), name));
            }
            Err(mistake) => mistakes.push(mistake),
        }
    }
    settings
}

/// For a name that its section does not have. TOML puts all that follows a `[section]` into it.
pub fn stray(setting: Setting, kind: &str, known: &[&str]) -> Mistake {
    if matches!(setting.name, "version" | "theme" | "view" | "engine") {
        return setting
            .mistake(format!("`{}` is inside a section", setting.name), "move it above the first [section]");
    }
    setting.unknown(kind, setting.name, known)
}

fn check_version(setting: Setting) -> Result<(), Mistake> {
    if setting.value.as_integer().is_some_and(|number| number.as_str() == VERSION) {
        return Ok(());
    }
    Err(setting.mistake(
        format!("this petasos reads only `version = {VERSION}`"),
        "if the file is from a later release, upgrade petasos",
    ))
}

fn role(setting: Setting) -> Result<Role, Mistake> {
    let role = ROLES.iter().find(|(name, ..)| *name == setting.name).map(|(_, role, _)| *role);
    role.ok_or_else(|| stray(setting, "role", &ROLES.map(|(name, ..)| name)))
}

fn colour(setting: Setting) -> Result<(String, Color), Mistake> {
    let name = match setting.value.as_integer() {
        Some(number) => number.to_string(),
        None => setting.text()?.trim().to_lowercase().replace([' ', '_'], "-"),
    };
    let (first, basic) = name.strip_prefix("bright-").map_or((0, name.as_str()), |basic| (8, basic));
    let colour = match (first..).zip(COLOURS).find(|(_, it)| *it == basic) {
        Some((number, _)) => Some(Color::Indexed(number)),
        None if name == "default" => Some(Color::Reset),
        None if matches!(name.as_str(), "grey" | "gray") => Some(Color::DarkGray),
        // Ratatui's own names differ from a terminal's, so it reads numbers only.
        None => name.parse().ok().filter(|it| matches!(it, Color::Indexed(_) | Color::Rgb(..))),
    };
    colour.map(|colour| (name.clone(), colour)).ok_or_else(|| {
        let mut mistake = setting.unknown("colour", &name, &COLOURS);
        if !mistake.hint.ends_with('?') {
            mistake.hint += ", with or without bright- in front; or default, 0 to 255, or \"#rrggbb\"";
        }
        mistake
    })
}
