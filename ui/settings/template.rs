//! A settings file that names every setting, each as a comment.

use super::{COLOURS, VIEWS, resume};
use crate::commands::{Action, Keymap, Place};
use crate::theme::{ROLES, THEMES};

/// The colours of the `terminal` theme, in the order of the roles.
const USUAL_COLOURS: [&str; ROLES.len()] =
    ["cyan", "bright-black", "blue", "magenta", "cyan", "green", "yellow", "red", "yellow"];

pub fn template() -> String {
    let themes = THEMES.map(|(name, _)| name).join(", ");
    let views = VIEWS.map(|(name, _)| name).join(", ");
    let (colours, example) = (COLOURS.join(", "), resume::EXAMPLE);
    let roles = ROLES.iter().zip(USUAL_COLOURS);
    let roles: String =
        roles.map(|((name, _, help), colour)| line(name, &format!("{colour:?}"), help)).collect();
    let keymap = Keymap::default();
    let (anywhere, transcript) = (keys(&keymap, Place::Anywhere), keys(&keymap, Place::Transcript));
    let has_key = |action: &Action| {
        let mut entries = keymap.entries(Place::Anywhere).chain(keymap.entries(Place::Transcript));
        entries.any(|entry| entry.action.name == action.name)
    };
    let keyless: String =
        Action::all().filter(|it| !has_key(it)).map(|it| line(it.name, "[]", it.help)).collect();
    format!(
        r##"## Settings for petasos. To change one, remove the # in front of it.
## `petasos settings` checks this file.
version = 1

## One of {themes}. NO_COLOR wins over it.
# theme = "terminal"

## Where the browser opens: {views}.
# view = "sessions"

## What runs --oneshot and /ask: hermes, gateway or direct.
# engine = "hermes"

[resume]
## Start Hermes through this command, and keep the browser open.
# command = "{example}"
## Only while this variable is set. Otherwise Hermes gets the terminal.
# when-set = "TMUX"

[maintain]
## How many daily backups `petasos maintain` makes and retains.
# backups = 7

## It keeps a copy of everything, unless a rule with the action keep says what to keep.
## A rule has an action (keep, move-out or delete), an age, and any of source, cron-job, tag and filter.
# [[rule]]
# action = "move-out"
# source = "cron"
# after = "14d"

## Another machine, for --host server, --all-hosts and /host. In place of ssh it can have
## command = "docker exec -i hermes". It also takes terminal, program, home, profile, hermes and timeout.
# [hosts.server]
# ssh = "me@server.example"

[colours]
## {colours}, each also with bright- in front;
## or default, a number from 0 to 255, or "#rrggbb".
{roles}
[keys]
## One key or a list of them, in place of the usual ones; [] for none.
## Letters are typed here, so they need ctrl- or alt-.
{anywhere}{keyless}
[keys.transcript]
## Here plain letters work too. Each section takes the commands of the other as well.
{transcript}"##
    )
}

fn keys(keymap: &Keymap, place: Place) -> String {
    let lines = keymap.entries(place).map(|entry| {
        let names: Vec<_> = entry.keys.iter().map(ToString::to_string).collect();
        let value = if let [only] = names.as_slice() { format!("{only:?}") } else { format!("{names:?}") };
        line(entry.action.name, &value, entry.action.help)
    });
    lines.collect()
}

fn line(name: &str, value: &str, help: &str) -> String {
    format!("# {:<34}# {help}\n", format!("{name} = {value}"))
}
