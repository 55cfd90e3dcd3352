//! Every command, alias, flag and choice of a release is still taken.

use std::fs;

use regex::Regex;

use super::recorded;
use crate::support::Sandbox;

/// What works without being in the help.
const HIDDEN: [&str; 6] = [
    "sessions list",
    "export --upload --include-open",
    "export --public",
    "prune --force",
    "repair --no-backup",
    "completions bash --line 1 --word 1",
];

/// Command lines that together use all that the help of `command` and of its subcommands names.
fn lines_in_help(sandbox: &Sandbox, command: &str) -> Vec<String> {
    let words: Vec<_> = command.split_whitespace().chain(["-h"]).collect();
    let help = sandbox.run(&words).succeeds().stdout;
    let help = help.split("\nExamples:").next().unwrap().split("\nQueries:").next().unwrap();
    let help = Regex::new(r"\n {8,}").unwrap().replace_all(help, " ");
    let flag = Regex::new(r"^ +(?:(-\w), )?(--[\w-]+)( \[?<)?").unwrap();
    let list = |line: &str, name: &str| -> Vec<String> {
        let listed = line.split_once(name).and_then(|(_, rest)| rest.split_once(']'));
        listed.map_or(Vec::new(), |(values, _)| values.split(", ").map(Into::into).collect())
    };
    let (mut lines, mut long, mut short, mut section) = (Vec::new(), String::new(), String::new(), "");
    for line in help.lines().filter(|line| !line.is_empty()) {
        let choices = list(line, "[possible values: ");
        if !line.starts_with(' ') {
            section = line;
        } else if section == "Commands:" {
            let name = line.split_whitespace().next().unwrap();
            if name != "help" {
                lines.extend(lines_in_help(sandbox, format!("{command} {name}").trim()));
            }
            lines.extend(list(line, "[aliases: ").into_iter().chain(list(line, "[alias: ")));
        } else if let Some(found) =
            flag.captures(line).filter(|it| !["--help", "--version"].contains(&&it[2]))
        {
            if choices.is_empty() {
                let value = if found.get(3).is_some() { " 1" } else { "" };
                long += &format!(" {}{value}", &found[2]);
                short.extend(found.get(1).map(|letter| format!(" {}{value}", letter.as_str())));
            }
            lines.extend(choices.iter().map(|choice| format!("{command} {} {choice}", &found[2])));
        } else {
            lines.extend(choices.iter().map(|choice| format!("{command} {choice}")));
        }
    }
    lines.extend([long, short].map(|flags| format!("{command}{flags}")));
    lines
}

#[test]
fn every_command_and_flag_of_a_release_is_still_taken() {
    let sandbox = Sandbox::new();
    let record = |path: &_| {
        let lines = lines_in_help(&sandbox, "").into_iter().chain(HIDDEN.map(Into::into));
        fs::write(path, lines.map(|line| line.trim().to_owned() + "\n").collect::<String>()).unwrap();
    };
    for path in recorded("commands.txt", record) {
        // The line is read from left to right, so the help comes only if all before it was taken.
        for line in fs::read_to_string(path).unwrap().lines() {
            sandbox.run(&line.split(' ').chain(["--help"]).collect::<Vec<_>>()).succeeds();
        }
    }
    sandbox.run(&["list", "--no-such-flag", "--help"]).exits(2);
    sandbox.run(&["list", "--sort", "nohow", "--help"]).exits(2);
}
