//! The options that chose a store. A suggested command repeats them, or it would go to the active profile.

use std::sync::OnceLock;

use petasos::service::Source;

use super::args::Global;

/// That of the running command.
static CHOSEN: OnceLock<Place> = OnceLock::new();

const ABOUT_NO_STORE: [&str; 5] = ["settings", "views", "hosts", "serve", "profiles"];

#[derive(Clone, Default)]
pub struct Place {
    host: Option<String>,
    home: Option<String>,
    profile: Option<String>,
    all_profiles: bool,
}

impl Place {
    pub fn remember(options: &Global) {
        CHOSEN.get_or_init(|| Self {
            host: options.host.first().filter(|_| options.host.len() == 1).cloned(),
            home: options.home.as_ref().map(|path| path.to_string_lossy().into_owned()),
            profile: options.profile.clone(),
            all_profiles: options.all_profiles,
        });
    }

    pub fn chosen() -> Self {
        CHOSEN.get().cloned().unwrap_or_default()
    }

    /// One of several sources.
    pub fn of(source: &Source) -> Self {
        Self { host: source.host.clone(), profile: Some(source.name.clone()), ..Self::chosen() }
    }

    /// Adds the options to each command that `text` has between backticks.
    pub fn added_to(&self, text: &str) -> String {
        let parts = text.split('`').map(|part| match self.lacking(part).as_slice() {
            [] => part.to_owned(),
            options => format!("{part} {}", shell_words::join(options)),
        });
        parts.collect::<Vec<_>>().join("`")
    }

    fn lacking(&self, command: &str) -> Vec<&str> {
        let words: Vec<_> = command.split(' ').collect();
        let ["petasos", name, ..] = words[..] else { return Vec::new() };
        if name.starts_with('-') || ABOUT_NO_STORE.contains(&name) {
            return Vec::new();
        }
        let mut options = Vec::new();
        for (option, value, settled_by) in [
            ("--host", &self.host, &["--host", "--from"][..]),
            ("--home", &self.home, &["--home"]),
            ("-p", &self.profile, &["--home", "-p"]),
        ] {
            if let Some(value) =
                value.as_ref().filter(|_| !words.iter().any(|word| settled_by.contains(word)))
            {
                options.extend([option, value]);
            }
        }
        // The doctor takes every profile, and then names the one that it means.
        if self.all_profiles && self.profile.is_none() && name == "doctor" && !words.contains(&"-p") {
            options.push("-A");
        }
        options
    }
}
