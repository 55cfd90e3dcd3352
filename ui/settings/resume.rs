//! The section `[resume]`: a command that starts Hermes somewhere else, such as in a new tmux window.
//!
//! Titles, ids and directories are untrusted, and the command may read its arguments in its own way: tmux
//! runs a `#(…)` in a window's name, and ends a command at a word that ends in `;`. So stored text reaches
//! it only stripped of punctuation, or quoted inside one line for `sh`.

use std::ops::Range;

use petasos::hermes::Launch;
use petasos::{Environment, Error, Result};

use super::document::quoted;
use super::parse::stray;
use super::{Mistake, Setting};
use crate::text;

const HERMES: &str = "{hermes}";
const PLACEHOLDERS: [&str; 3] = [HERMES, "{title}", "{profile}"];
const LABEL_CELLS: usize = 40;
pub const EXAMPLE: &str = "tmux new-window -n {title} {hermes}";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResumeCommand {
    /// The program and its arguments, with the placeholders still in them.
    pub words: Vec<String>,
    /// The variable without which the command is not used.
    pub when_set: Option<String>,
}

impl ResumeCommand {
    pub(super) fn of(section: Setting) -> Result<Option<Self>, Mistake> {
        let (mut words, mut when_set) = (None, None);
        for setting in section.section()? {
            match setting.name {
                "command" => words = Some(command(setting)?),
                "when-set" => when_set = Some(variable(setting)?),
                _ => return Err(stray(setting, "setting", &["command", "when-set"])),
            }
        }
        Ok(words.map(|words| Self { words, when_set }))
    }

    pub fn applies(&self, environment: &Environment) -> bool {
        self.when_set.as_deref().is_none_or(|name| environment.get(name).is_some())
    }

    /// The program and its arguments for one start of Hermes.
    pub fn argv(
        &self,
        launch: &Launch,
        title: &str,
        profile: &str,
        environment: &Environment,
    ) -> Result<Vec<String>> {
        let line = shell_line(launch, environment).ok_or_else(|| {
            Error::unsupported("the resume command cannot be used here")
                .because("the path of Hermes, its home or the directory is not UTF-8")
                .with_hint("`petasos resume` does without it")
        })?;
        let (title, profile) = (label(title), label(profile));
        let filled = self.words.iter().flat_map(|word| match word.strip_prefix("~/") {
            _ if word == HERMES => vec!["/bin/sh".to_owned(), "-c".to_owned(), line.clone()],
            Some(_) => vec![environment.absolute(word).to_string_lossy().into_owned()],
            None => vec![fill(word, &title, &profile)],
        });
        Ok(filled.collect())
    }
}

/// It names the home and the directory itself, since a new window inherits neither from us.
fn shell_line(launch: &Launch, environment: &Environment) -> Option<String> {
    // Every word, since shells differ in what is special.
    let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    let folder = quote(launch.folder.restored().unwrap_or(environment.cwd()).to_str()?);
    let (home, argv) = (quote(launch.home.to_str()?), launch.argv());
    let argv = argv.iter().map(|word| word.to_str().map(quote)).collect::<Option<Vec<_>>>()?;
    Some(format!("cd {folder} && export HERMES_HOME={home} && exec {}", argv.join(" ")))
}

/// Stored text as a name that no program takes for an option, a format or a command.
fn label(stored: &str) -> String {
    let stored = text::one_line(stored);
    let is_kept = |c: char| c.is_alphanumeric() || !c.is_ascii() || matches!(c, '-' | '_' | '.');
    let words = stored.split(|c| !is_kept(c)).map(|word| word.trim_start_matches(['-', '.']));
    let label = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if label.is_empty() { "hermes".to_owned() } else { text::cut(&label, LABEL_CELLS) }
}

fn variable(setting: Setting) -> Result<String, Mistake> {
    let name = setting.text()?;
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        let cause = format!("{} is not the name of a variable", quoted(name));
        return Err(setting.mistake(cause, "write it without a $, as in when-set = \"TMUX\""));
    }
    Ok(name.to_owned())
}

fn command(setting: Setting) -> Result<Vec<String>, Mistake> {
    let example = format!("write it as in command = \"{EXAMPLE}\"");
    let words = setting.words(EXAMPLE)?;
    for word in &words {
        if let Some(unknown) = placeholders(word).find(|it| !PLACEHOLDERS.contains(it)) {
            return Err(setting.unknown("placeholder", unknown, &PLACEHOLDERS));
        }
        if word != HERMES && word.contains(HERMES) {
            let hint =
                "it stands for several arguments; for a shell, write sh -c '\"$@\"; read _' sh {hermes}";
            return Err(setting.mistake("`{hermes}` must be a word of its own", hint));
        }
    }
    match words.first() {
        Some(program) if program.is_empty() || placeholders(program).next().is_some() => {
            Err(setting.mistake("the command must start with a program that opens a window", example))
        }
        _ if !words.iter().any(|word| word == HERMES) => {
            Err(setting.mistake("the command lacks `{hermes}`, so it would not start Hermes", example))
        }
        _ => Ok(words),
    }
}

/// Each `{name}` in a word. A shell's `${name}` and tmux's `#{name}` are not ours.
fn placeholders(word: &str) -> impl Iterator<Item = &str> {
    places(word).map(|place| &word[place])
}

fn places(word: &str) -> impl Iterator<Item = Range<usize>> {
    word.match_indices('{').filter(|(at, _)| !word[..*at].ends_with(['$', '#'])).filter_map(|(at, _)| {
        let end = at + 1 + word[at + 1..].find(|c: char| !c.is_ascii_alphabetic() && c != '_')?;
        (end > at + 1 && word[end..].starts_with('}')).then_some(at..end + 1)
    })
}

fn fill(word: &str, title: &str, profile: &str) -> String {
    let (mut filled, mut done) = (String::new(), 0);
    for place in places(word) {
        filled += &word[done..place.start];
        filled += if &word[place.clone()] == "{title}" { title } else { profile };
        done = place.end;
    }
    filled + &word[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_keeps_words_and_loses_all_that_could_act() {
        assert_eq!(label("-t #(touch x); $(y) 'z' {profile};"), "t touch x y z profile");
        assert_eq!(label("窑炉 v1.2 well-known"), "窑炉 v1.2 well-known");
        assert_eq!(label(";"), "hermes");
    }

    #[test]
    fn the_braces_of_a_shell_and_of_tmux_stay() {
        assert_eq!(fill("${title} #{title} {title}/{profile}", "a", "b"), "${title} #{title} a/b");
    }
}
