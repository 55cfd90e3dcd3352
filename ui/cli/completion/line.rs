//! A command line that is still being typed, as words. Nothing in it is ever run.

use std::iter::Peekable;
use std::str::Chars;

use petasos::Environment;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Line {
    words: Vec<String>,
    /// The word at the cursor, without its quoting.
    pub current: String,
    pub open_quote: Option<char>,
}

impl Line {
    /// Unlike the other shells, fish has escapes inside single quotes.
    pub fn read(text: &str, is_fish: bool, environment: &Environment) -> Self {
        let (mut line, mut in_word, mut rest) = (Self::default(), false, text.chars().peekable());
        while let Some(c) = rest.next() {
            match (c, line.open_quote) {
                (' ' | '\t' | '\n', None) => {
                    line.words
                        .extend(std::mem::take(&mut in_word).then(|| std::mem::take(&mut line.current)));
                    continue;
                }
                ('\\', None) if rest.next_if_eq(&'\n').is_some() => continue,
                ('\\', None) => line.current.extend(rest.next()),
                ('\\', Some(quote)) if quote == '"' || is_fish => {
                    let escapable = if quote == '"' { "\"\\$`" } else { "'\\" };
                    let at_end = rest.peek().is_none();
                    line.current
                        .extend(rest.next_if(|c| escapable.contains(*c)).or((!at_end).then_some('\\')));
                }
                ('\'' | '"', None) => line.open_quote = Some(c),
                (_, Some(quote)) if c == quote => line.open_quote = None,
                ('$', None | Some('"')) => line.current += &variable(&mut rest, environment),
                _ => line.current.push(c),
            }
            in_word = true;
        }
        line
    }

    /// The program and the words after it, up to the one at the cursor.
    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        let is_ours = |word: &String| !word.contains('=') && word.rsplit('/').next() == Some("petasos");
        // Failing our own name, it is an alias.
        let program =
            self.words.iter().position(is_ours).or(self.words.iter().position(|it| !it.contains('=')));
        self.words.iter().skip(program.unwrap_or(0)).map(String::as_str)
    }

    /// What a `NAME=VALUE` in front of the program sets.
    pub fn assigned(&self, name: &str) -> Option<&str> {
        let in_front = &self.words[..self.words.len() - self.arguments().count()];
        in_front.iter().rev().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }
}

/// The value of the `NAME` or `{NAME}` that follows a `$`.
fn variable(rest: &mut Peekable<Chars>, environment: &Environment) -> String {
    let braced = rest.next_if_eq(&'{').is_some();
    let name: String =
        std::iter::from_fn(|| rest.next_if(|c| c.is_ascii_alphanumeric() || *c == '_')).collect();
    rest.next_if(|c| braced && *c == '}');
    environment.get(&name).map_or(format!("${name}"), |value| value.to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Line {
        Line::read(text, false, &Environment::new([("DIR".into(), "/a b".into())], "/".into(), None))
    }

    #[test]
    fn quotes_and_variables_are_undone_and_the_last_quote_may_be_open() {
        let line = read(r#"HERMES_HOME=$DIR/x env ./petasos --home "${DIR}" '' a\ b 'it'\''s $(da"#);
        assert_eq!(line.arguments().collect::<Vec<_>>(), ["./petasos", "--home", "/a b", "", "a b"]);
        assert_eq!((line.current.as_str(), line.open_quote), ("it's $(da", Some('\'')));
        assert_eq!(line.assigned("HERMES_HOME"), Some("/a b/x"));
        assert_eq!(read("pt title x HERMES_HOME=y ").assigned("HERMES_HOME"), None);
    }
}
