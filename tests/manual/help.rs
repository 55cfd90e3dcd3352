//! `--help`, and the reference and the man page that are made from it.

use super::*;

const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
const INTRODUCTION: &str = "# Command reference

This is the output of `--help`. The global options, and the filters that `list` shows, are left out where they come again.
After a change to the help, `INSTA_UPDATE=always cargo test --test integration manual::help` writes this page anew.
";

/// Each command as it is typed, and its help.
pub fn helps() -> Vec<(String, String)> {
    let mut sandbox = Sandbox::new();
    sandbox.set("COLUMNS", "110");
    let (mut helps, mut pending) = (Vec::new(), vec!["petasos".to_owned()]);
    while let Some(command) = pending.pop() {
        let arguments: Vec<_> = command.split(' ').skip(1).chain(["-h"]).collect();
        let help = sandbox.run(&arguments).succeeds().stdout;
        // The first help has its commands in groups, between the usage and the options.
        let groups = help.split("\n\n").skip(2).take_while(|paragraph| !paragraph.starts_with("Options:"));
        let listing = if command == "petasos" { groups.collect() } else { vec![section(&help, "Commands:")] };
        let names = listing
            .into_iter()
            .flat_map(str::lines)
            .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let below = names.filter(|name| !["", "help"].contains(name)).map(|name| format!("{command} {name}"));
        pending.extend(below.rev().collect::<Vec<_>>());
        helps.push((command, help));
    }
    helps
}

/// The paragraph under a heading, or nothing.
fn section<'a>(help: &'a str, heading: &str) -> &'a str {
    help.split("\n\n").find_map(|paragraph| paragraph.strip_prefix(heading)).unwrap_or_default()
}

pub fn examples(help: &str) -> Vec<&str> {
    section(help, "Examples:").lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

#[test]
fn every_command_has_an_example_of_itself_and_keeps_its_description() {
    let helps = helps();
    let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(helps.len() > 30);
    for (command, help) in &helps {
        assert!(examples(help).iter().any(|example| example.contains(command)), "{command} has no example");
        // The arguments are built late, and a doc comment on their struct would then replace the description.
        if let Some((above, name)) = command.rsplit_once(' ') {
            let listing = &helps.iter().find(|(command, _)| command == above).unwrap().1;
            let entry = format!("{name} {}", squeezed(help.split("\n\n").next().unwrap()));
            assert!(squeezed(listing).contains(&entry), "{entry}");
        }
    }
}

#[test]
fn the_reference_is_the_help() {
    let helps = helps();
    let list = &helps.iter().find(|(command, _)| command == "petasos list").unwrap().1;
    let flag = |line: &str| line.split_whitespace().next().map(str::to_owned);
    let usual: Vec<_> = section(list, "Filters:").lines().map(flag).collect();
    let mut page = INTRODUCTION.to_owned();
    for (command, help) in &helps {
        let paragraphs =
            help.trim_end().split("\n\n").filter_map(|paragraph| match paragraph.split_once('\n') {
                Some(("Global options:", _)) if command != "petasos" => None,
                Some(("Filters:", filters)) if command != "petasos list" => {
                    let own = filters
                        .lines()
                        .filter(|line| line.starts_with("      --") && !usual.contains(&flag(line)));
                    Some(
                        own.fold("Filters: those of list".to_owned(), |text, line| format!("{text}\n{line}")),
                    )
                }
                _ => Some(paragraph.to_owned()),
            });
        page += &format!("\n## {command}\n\n```text\n{}\n```\n", paragraphs.collect::<Vec<_>>().join("\n\n"));
    }
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        fs::write(REFERENCE, &page).unwrap();
    }
    assert!(
        fs::read_to_string(REFERENCE).unwrap() == page,
        "docs/reference.md has drifted; its top says how to renew it"
    );
}

#[test]
fn one_man_page_has_every_command_option_and_example() {
    let mut sandbox = Sandbox::new();
    // A package is built where there is no home to be found.
    fs::write(sandbox.home.join("active_profile"), "gone").unwrap();
    sandbox.unset("HOME").run(&["completions", "bash"]).succeeds();
    let roff = sandbox.run(&["man"]).succeeds().stdout;
    assert_eq!((roff.matches("\n.TH ").count(), roff.matches(".ds Aq '").count()), (1, 1));
    let page = roff.replace(r"\-", "-").replace(r"\*(Aq", "'");
    for (command, help) in helps() {
        assert!(command == "petasos" || page.contains(&format!(".SS \"{command}")), "{command}");
        let flags = help.lines().filter(|line| line.trim_start().starts_with('-'));
        let flags = flags.filter_map(|line| line.split_whitespace().find(|word| word.starts_with("--")));
        for text in flags.chain(examples(&help)) {
            assert!(page.contains(text), "{command}: {text}");
        }
    }
}
