//! One manual page for all commands, from the same definitions as `--help`.

use std::io::{self, Write};

use clap::{Arg, Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::args::Cli;

const FILTERS: &str = "Filters";

const ENVIRONMENT: [(&str, &str); 7] = [
    ("HERMES_HOME", "The Hermes home, unless --home names one. By default it is ~/.hermes."),
    ("PETASOS_HERMES", "The Hermes program, unless --hermes names one."),
    ("PETASOS_SETTINGS", "The settings file, in place of the usual one."),
    ("PETASOS_SSH", "The command that --host runs in place of ssh."),
    ("NO_COLOR", "Turns colours off."),
    ("PAGER", "What show writes to on a terminal. By default it is less."),
    ("VISUAL, EDITOR", "What settings --edit opens."),
];

const FILES: [(&str, &str); 3] = [
    ("$HERMES_HOME/state.db", "Hermes' conversations."),
    ("$HERMES_HOME/.petasos/", "Pins, the trash, backups, locks and overlays."),
    (
        "~/.config/petasos/settings.toml",
        "The settings, on Linux. petasos status shows this path and that of the log.",
    ),
];

pub fn page() -> String {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    // The filters are described once, as the global options are.
    let filters = root.find_subcommand("list").into_iter().flat_map(Command::get_arguments);
    let filters: Vec<_> = filters.filter(|arg| arg.get_help_heading() == Some(FILTERS)).cloned().collect();

    let usage =
        "petasos [OPTIONS] [COMMAND]\npetasos -z PROMPT [-r ID_OR_TITLE] [OPTIONS] [-- HERMES_ARGS...]";
    let man = Man::new(root.clone().override_usage(usage));
    let mut page = Roff::new().render();
    page += &format!(".TH PETASOS 1 \"\" \"petasos {}\" \"User Commands\"\n", env!("CARGO_PKG_VERSION"));
    page += &part(|out| man.render_name_section(out));
    page += &part(|out| man.render_synopsis_section(out));
    page += &part(|out| man.render_description_section(out));
    page += &after_help(&root);
    page += &part(|out| man.render_options_section(out));
    page += &part(|out| {
        Man::new(Command::new(FILTERS).disable_help_flag(true).args(&filters)).render_options_section(out)
    });
    page += ".SH COMMANDS\n";
    page.extend(root.get_subcommands().map(|command| section(command, &filters)));
    page + &definitions("ENVIRONMENT", &ENVIRONMENT) + &definitions("FILES", &FILES)
}

/// What `render` writes, without the preamble that each part repeats.
fn part(render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    let _ = render(&mut bytes);
    String::from_utf8_lossy(&bytes).replacen(&Roff::new().render(), "", 1)
}

fn rendered(roff: &Roff) -> String {
    part(|out| roff.to_writer(out))
}

fn section(command: &Command, filters: &[Arg]) -> String {
    if command.is_hide_set() {
        return String::new();
    }
    let is_filter = |arg: &Arg| arg.get_help_heading() == Some(FILTERS) && filters.contains(arg);
    let usage = command.clone().render_usage().to_string();
    let mut about = command.get_about().map(|about| format!("{about}.")).unwrap_or_default();
    about.extend(command.get_visible_aliases().map(|alias| format!(" It is also called {alias}.")));
    if command.get_arguments().any(is_filter) {
        about += " It takes the FILTERS.";
    }
    let mut head = Roff::new();
    head.control("SS", [usage.trim_start_matches("Usage: ").replace('-', r"\-").as_str()])
        .text([roman(about)]);

    let own = command.clone().mut_args(|arg| {
        let is_described =
            arg.is_hide_set() || arg.is_global_set() || arg.get_id() == "help" || is_filter(&arg);
        with_values_inline(arg.hide(is_described))
    });
    let options = part(|out| Man::new(own).render_options_section(out));
    let options: String = options.split_inclusive('\n').filter(|line| !line.starts_with(".SH")).collect();
    let below: String = command.get_subcommands().map(|command| section(command, filters)).collect();
    rendered(&head) + &options + &after_help(command) + &below
}

/// Values that have no help of their own would each get a paragraph.
fn with_values_inline(arg: Arg) -> Arg {
    let values = arg.get_possible_values();
    if values.is_empty() || values.iter().any(|value| value.get_help().is_some()) {
        return arg;
    }
    let names: Vec<_> = values.iter().map(|value| value.get_name()).collect();
    let help = format!("{} [one of: {}]", arg.get_help().cloned().unwrap_or_default(), names.join(", "));
    arg.hide_possible_values(true).help(help)
}

/// Indented lines, which the examples are, keep their shape.
fn after_help(command: &Command) -> String {
    let mut roff = Roff::new();
    for paragraph in command.get_after_help().map(ToString::to_string).unwrap_or_default().split("\n\n") {
        roff.control("PP", []);
        if paragraph.contains("\n  ") {
            roff.control("nf", []).text([roman(paragraph)]).control("fi", []);
        } else {
            roff.text([roman(paragraph)]);
        }
    }
    rendered(&roff)
}

fn definitions(heading: &str, terms: &[(&str, &str)]) -> String {
    let mut roff = Roff::new();
    roff.control("SH", [heading]);
    for (term, meaning) in terms {
        roff.control("TP", []).text([bold(*term)]).text([roman(*meaning)]);
    }
    rendered(&roff)
}
