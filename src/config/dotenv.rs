//! Variables as Hermes sees them: its `.env`, and behind that the environment.
//!
//! The file is in Python's dialect, not a shell's: a value may hold spaces, and only `${NAME}` expands.

use std::collections::HashMap;
use std::path::Path;

use crate::{Environment, Home, Result};

pub(crate) struct Variables<'a> {
    file: HashMap<String, String>,
    environment: &'a Environment,
}

impl<'a> Variables<'a> {
    pub(crate) fn of(home: &Home, environment: &'a Environment) -> Result<Self> {
        Self::in_folder(home.path(), environment)
    }

    pub(crate) fn in_folder(folder: &Path, environment: &'a Environment) -> Result<Self> {
        Ok(Self::parse(
            &crate::text_file::read_settings_file(&folder.join(".env"))?.unwrap_or_default(),
            environment,
        ))
    }

    pub(crate) fn in_file(&self) -> impl Iterator<Item = (&str, &str)> {
        self.file.iter().map(|(name, value)| (name.as_str(), value.trim()))
    }

    /// Whether the file has a line for `name`, even one with no value.
    pub(crate) fn is_in_file(&self, name: &str) -> bool {
        self.file.contains_key(name)
    }

    /// A line that makes no sense is passed over.
    fn parse(text: &str, environment: &'a Environment) -> Self {
        let mut variables = Self { file: HashMap::new(), environment };
        // Each line can copy a long value, so a file that has grown this much is expanded no further.
        let (mut rest, mut room) = (text, 16_usize << 20);
        while !rest.is_empty() {
            let line = rest.lines().next().unwrap_or_default();
            if let Some((name, _)) = line.split_once('=').filter(|_| !line.trim_start().starts_with('#')) {
                let (value, after) = split_value(&rest[name.len() + 1..]);
                let name = name.split_whitespace().last().unwrap_or_default().trim_matches('\'');
                let value = if room > 0 { variables.expand(&value) } else { value };
                room = room.saturating_sub(value.len());
                variables.file.insert(name.to_owned(), value);
                rest = after;
            }
            rest = rest.split_once('\n').map_or("", |(_, next)| next);
        }
        variables
    }

    pub(crate) fn get(&self, name: &str) -> Option<String> {
        let in_file = self.file.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
        in_file.map(Into::into).or_else(|| self.exported(name))
    }

    /// From the environment alone.
    pub(crate) fn exported(&self, name: &str) -> Option<String> {
        Some(self.environment.get(name)?.to_str()?.trim().to_owned())
    }

    /// Fills in `${NAME}`, `${env:NAME}` and `${NAME:-FALLBACK}`. An unknown name stays as it is written.
    pub(crate) fn expand(&self, text: &str) -> String {
        const LONGEST: usize = 1 << 16;
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("${").filter(|_| expanded.len() < LONGEST)
            && let Some((inside, after)) = after.split_once('}')
        {
            let (name, fallback) =
                inside.split_once(":-").map_or((inside, None), |(a, b)| (a, Some(b.into())));
            expanded += before;
            expanded += &self
                .get(name.trim_start_matches("env:"))
                .or(fallback)
                .unwrap_or_else(|| format!("${{{inside}}}"));
            rest = after;
        }
        expanded + rest
    }
}

/// The value at the start of `text`, and what follows it. A quoted one can span lines.
fn split_value(text: &str) -> (String, &str) {
    let start = text.trim_start_matches([' ', '\t']);
    if let Some(quote) = start.chars().next().filter(|c| matches!(c, '"' | '\'')) {
        let (mut value, mut characters) = (String::new(), start[1..].chars());
        while let Some(c) = characters.next() {
            match c {
                '\\' => match characters.next() {
                    Some('n') if quote == '"' => value.push('\n'),
                    Some(escaped) if escaped == quote || escaped == '\\' => value.push(escaped),
                    other => value.extend(std::iter::once('\\').chain(other)),
                },
                _ if c == quote => return (value, characters.as_str()),
                _ => value.push(c),
            }
        }
    }
    let line = text.lines().next().unwrap_or_default();
    let comment = [" #", "\t#"].iter().filter_map(|mark| line.find(mark)).min();
    (line[..comment.unwrap_or(line.len())].trim().to_owned(), &text[line.len()..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_read_as_python_reads_them() {
        let exported =
            [("A", "stale"), ("SHELL_ONLY", "sh")].map(|(name, value)| (name.into(), value.into()));
        let environment = Environment::new(exported, "/".into(), None);
        let text = "# it's a note=1\nexport A = one two # why\nnonsense\nB='x#y' # z\nC=\"l1\nD=\\\"l2\"\n\
                    E=a$b#c\nF=${A}-${SHELL_ONLY}-${NONE:-d}\nG= # unset\n";
        let variables = Variables::parse(text, &environment);
        let values = ["A", "B", "C", "D", "E", "F", "G"].map(|name| variables.get(name).unwrap_or_default());
        assert_eq!(values, ["one two", "x#y", "l1\nD=\"l2", "", "a$b#c", "one two-sh-d", ""]);
    }
}
