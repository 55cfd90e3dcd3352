//! The `petasos` binary: a command line and a TUI over the library.

mod cli;
mod commands;
mod desktop;
mod format;
mod hosts;
mod leads;
mod log;
mod platform;
mod render;
mod settings;
mod text;
mod theme;
mod tui;
mod wording;

use std::process::ExitCode;

use petasos::Environment;

fn main() -> ExitCode {
    petasos::service::tune_process();
    let cancel = platform::signals::watch();
    log::start();
    let user_home = directories::BaseDirs::new().map(|folders| folders.home_dir().to_owned());
    let cwd = std::env::current_dir().unwrap_or_else(|_| "/".into());
    cli::run(std::env::args_os().collect(), Environment::new(std::env::vars_os(), cwd, user_home), cancel)
}
