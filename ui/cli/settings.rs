//! `settings`: checking, showing and editing our own settings file.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;

use petasos::maintain::Rule;
use petasos::{Environment, Error, Result};
use serde_json::json;

use super::args::Global;
use super::{Exit, output, report, table};
use crate::commands::Place;
use crate::desktop;
use crate::settings::{self, ENGINES, Settings, VIEWS};

#[derive(clap::Args)]
pub struct SettingsArgs {
    /// Open the file in $VISUAL or $EDITOR, creating it from the template if needed
    #[arg(long)]
    edit: bool,
    /// Print a file that has every setting as a comment
    #[arg(long, conflicts_with = "edit")]
    template: bool,
}

impl SettingsArgs {
    pub fn run(self, options: &Global, environment: &Environment) -> Result<Exit> {
        if self.template {
            return output::document(&settings::template(), options.json).map(|()| Exit::DONE);
        }
        let path = settings::path(environment).ok_or_else(|| {
            Error::not_found("there is no place for the settings")
                .because("this user has no home folder")
                .with_hint("name a file with PETASOS_SETTINGS")
        })?;
        match (self.edit, options.dry_run) {
            (true, true) => report::note(format!("Would edit {}.", path.display())),
            (true, false) => edit(&path, environment)?,
            (false, _) => {}
        }
        match Settings::load(environment) {
            Ok(settings) => print(&settings, &path, options.json).map(|()| Exit::DONE),
            Err(mut mistakes) => {
                let last = mistakes.pop();
                mistakes.iter().for_each(report::error);
                last.map_or(Ok(Exit::FAILED), Err)
            }
        }
    }
}

fn edit(path: &Path, environment: &Environment) -> Result<()> {
    if path.symlink_metadata().is_err() {
        let made = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::File::create_new(path));
        made.and_then(|mut file| file.write_all(settings::template().as_bytes()))
            .map_err(|error| Error::io(format!("cannot create {}", path.display()), &error))?;
    }
    desktop::edit(path, environment)
}

fn print(settings: &Settings, path: &Path, as_json: bool) -> Result<()> {
    let view = VIEWS.iter().find(|(_, view)| *view == settings.view).map_or("", |(name, _)| name);
    let engine = ENGINES.iter().find(|(_, engine)| *engine == settings.engine).map_or("", |(name, _)| name);
    let exists = path.exists();
    let colours = settings.colours.iter().map(|(role, colour)| (format!("colours.{role}"), colour.clone()));
    let keys = settings.keys.changes().map(|entry| {
        let section = if entry.place == Place::Anywhere { "keys" } else { "keys.transcript" };
        (format!("{section}.{}", entry.action.name), entry.key_names())
    });
    if as_json {
        return output::json(&json!({
            "path": path.to_string_lossy(),
            "exists": exists,
            "theme": settings.theme_name,
            "view": view,
            "engine": engine,
            "resume": settings.resume.as_ref().map(|it| json!({ "command": it.words, "when_set": it.when_set })),
            "rules": settings.rules.rules.iter().map(Rule::describe).collect::<Vec<_>>(),
            "backups": settings.rules.backups,
            "hosts": settings.hosts.iter().map(|it| &it.name).collect::<Vec<_>>(),
            "changes": BTreeMap::from_iter(colours.chain(keys)),
        }));
    }
    let resume = settings.resume.as_ref().map_or("in this terminal".to_owned(), |command| {
        let condition = command.when_set.as_ref().map(|name| format!(", while {name} is set"));
        shell_words::join(&command.words) + &condition.unwrap_or_default()
    });
    let basics = [
        ("file", path.display().to_string()),
        ("theme", settings.theme_name.to_owned()),
        ("view", view.to_owned()),
        ("engine", engine.to_owned()),
        ("resume", resume),
    ];
    let keys = keys.map(|(name, keys)| (name, if keys.is_empty() { "no key".to_owned() } else { keys }));
    let backups = settings.rules.backups.map(|count| ("maintain.backups".to_owned(), count.to_string()));
    let rules = settings.rules.rules.iter().map(|rule| ("rule".to_owned(), rule.describe())).chain(backups);
    let pairs = basics
        .map(|(name, value)| (name.to_owned(), value))
        .into_iter()
        .chain(settings.hosts.iter().map(|it| ("host".to_owned(), it.name.clone())))
        .chain(rules)
        .chain(colours)
        .chain(keys);
    table::print_pairs(&pairs.collect::<Vec<_>>())?;
    if !exists {
        report::note("There is no such file, so these are the defaults. `petasos settings --edit` makes it.");
    }
    Ok(())
}
