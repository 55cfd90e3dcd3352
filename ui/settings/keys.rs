//! The sections `[keys]` and `[keys.transcript]`.

use std::collections::HashSet;

use super::document::quoted;
use super::parse::stray;
use super::{Mistake, Setting};
use crate::commands::{Action, Command, Key, Keymap, Place};

/// Without these there is no way to run a command, or to get out of one.
const ESSENTIAL: [Command; 2] = [Command::Enter, Command::Back];

pub fn keymap(section: Vec<Setting>, mistakes: &mut Vec<Mistake>) -> Keymap {
    let mut placed = Vec::new();
    for setting in section {
        match setting.name {
            "transcript" => match setting.section() {
                Ok(section) => placed.extend(section.into_iter().map(|it| (Place::Transcript, it))),
                Err(mistake) => mistakes.push(Mistake { hint: "write [keys.transcript]".into(), ..mistake }),
            },
            _ => placed.push((Place::Anywhere, setting)),
        }
    }
    let (mut keymap, mut bound) = (Keymap::default(), Vec::new());
    for (place, setting) in placed {
        match binding(place, setting) {
            Ok((action, keys)) => {
                keymap.bind(place, action, keys.clone());
                bound.push((place, setting, keys));
            }
            Err(mistake) => mistakes.push(mistake),
        }
    }
    // Only now, so that two commands can swap their keys. Of two lines that clash, the later is blamed.
    let mut blamed = HashSet::new();
    for (place, setting, keys) in bound.into_iter().rev() {
        let clash = keys.iter().find_map(|key| {
            let mut others = keymap.entries(place).filter(|entry| entry.action.name != setting.name);
            others.find(|entry| entry.keys.contains(key)).map(|entry| (*key, entry.action.name))
        });
        if let Some((key, other)) = clash.filter(|(key, _)| blamed.insert((place, *key))) {
            mistakes.push(setting.mistake(
                format!("`{key}` is the key of both `{}` and `{other}`", setting.name),
                format!("choose another, or give `{other}` a different key in the same section"),
            ));
        }
    }
    keymap
}

fn binding(place: Place, setting: Setting) -> Result<(Action, Vec<Key>), Mistake> {
    const MOST_KEYS: usize = 16;
    let Some(action) = Action::all().find(|action| action.name == setting.name) else {
        if setting.name.parse::<Key>().is_ok() {
            let cause = format!("{} is a key, and not a command", quoted(setting.name));
            return Err(setting.mistake(cause, "the command comes first, as in pin = \"alt-p\""));
        }
        return Err(stray(setting, "command", &Action::all().map(|it| it.name).collect::<Vec<_>>()));
    };
    let keys = setting.items().into_iter().map(|item| key(place, item)).collect::<Result<Vec<_>, _>>()?;
    if keys.is_empty() && place == Place::Anywhere && ESSENTIAL.contains(&action.command) {
        return Err(setting.mistake(format!("`{}` has no key", action.name), "the browser needs one for it"));
    }
    if keys.len() > MOST_KEYS {
        return Err(setting
            .mistake(format!("`{}` has too many keys", action.name), format!("the limit is {MOST_KEYS}")));
    }
    Ok((action, keys))
}

fn key(place: Place, item: Setting) -> Result<Key, Mistake> {
    let name = item.text()?;
    let key: Key = name.parse().map_err(|why| item.mistake(format!("{} is not a key", quoted(name)), why))?;
    if place == Place::Anywhere && key.is_typed() {
        let hint = "put ctrl- or alt- in front, or move this line to [keys.transcript]";
        return Err(item.mistake(format!("`{key}` is needed for typing a search"), hint));
    }
    Ok(key)
}
