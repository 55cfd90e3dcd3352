//! The first help, with the commands grouped by job. clap can only list them in one run.

use clap::Subcommand;
use clap::builder::StyledStr;

use super::args::Top;

/// The everyday ones first.
const GROUPS: [(&str, &str); 7] = [
    ("Find and read", "browse list search show resume pick tree diff views"),
    ("See what the agent did", "activity jobs files commands insights stats"),
    ("Organise", "title pin unpin pinned tag untag note archive unarchive branch"),
    ("Keep, copy and move", "keep maintain backup backups restore export import move"),
    ("Delete, and free disk space", "space delete prune undo trash optimize secrets"),
    ("Check and repair", "status doctor repair recover set-journal-mode relocate"),
    ("Set up", "profiles hosts serve settings launch completions man"),
];

pub fn template() -> StyledStr {
    let all = Top::augment_subcommands(clap::Command::new(""));
    let (heading, name_style) = (*all.get_styles().get_header(), *all.get_styles().get_literal());
    let mut text = String::from("{before-help}{about-with-newline}\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        text += &format!("\n{heading}{title}:{heading:#}\n");
        for command in names.split(' ').filter_map(|name| all.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            text += &format!("  {name_style}{:<16}{name_style:#}  {about}\n", command.get_name());
        }
    }
    format!("{text}\n{heading}Options:{heading:#}\n{{options}}{{after-help}}").into()
}

/// The command that was probably meant by a word that is none.
pub fn command_like(typed: &str) -> Option<&'static str> {
    let names = GROUPS.iter().flat_map(|(_, names)| names.split(' '));
    names
        .map(|name| (strsim::osa_distance(typed, name), name))
        .filter(|(slips, name)| (1..=name.len().div_ceil(4)).contains(slips))
        .min()
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let all = Top::augment_subcommands(clap::Command::new(""));
        let mut known: Vec<_> =
            all.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name()).collect();
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        known.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(known, grouped);
    }
}
