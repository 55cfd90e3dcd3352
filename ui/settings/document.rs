//! Taking values out of a TOML document, and saying where one is wrong.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::text;

pub struct Mistake {
    /// The offset in the file.
    pub at: usize,
    pub cause: String,
    pub hint: String,
}

/// One `name = value`, or one item of a list under that name.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub name: &'a str,
    pub value: &'a DeValue<'a>,
    pub at: usize,
}

pub fn settings_in<'a>(table: &'a DeTable<'a>) -> Vec<Setting<'a>> {
    let setting = |(name, value): (&'a Spanned<_>, &'a Spanned<_>)| Setting {
        name: AsRef::<str>::as_ref(name.get_ref()),
        value: value.get_ref(),
        at: name.span().start,
    };
    let mut settings: Vec<_> = table.iter().map(setting).collect();
    settings.sort_by_key(|setting| setting.at);
    // No section has so many names, so these hold mistakes enough. Each costs a search for a near miss.
    settings.truncate(200);
    settings
}

impl<'a> Setting<'a> {
    pub fn mistake(self, cause: impl Into<String>, hint: impl Into<String>) -> Mistake {
        Mistake { at: self.at, cause: cause.into(), hint: hint.into() }
    }

    fn is_not(self, wanted: &str, hint: String) -> Mistake {
        let found = match self.value {
            DeValue::String(_) => "text",
            DeValue::Integer(_) | DeValue::Float(_) => "a number",
            DeValue::Boolean(_) => "true or false",
            DeValue::Datetime(_) => "a date",
            DeValue::Array(_) => "a list",
            DeValue::Table(_) => "a section",
        };
        self.mistake(format!("{} must be {wanted}, not {found}", quoted(self.name)), hint)
    }

    pub fn text(self) -> Result<&'a str, Mistake> {
        match self.value.as_str() {
            Some(text) if text.contains(char::REPLACEMENT_CHARACTER) => {
                Err(self.mistake(format!("{} is not UTF-8", quoted(text)), "save the file as UTF-8"))
            }
            Some(text) => Ok(text),
            None => Err(self.is_not("text", format!("write {} = \"…\"", text::cut(self.name, 40)))),
        }
    }

    pub fn section(self) -> Result<Vec<Self>, Mistake> {
        let hint = || format!("write [{}] on a line of its own, with its settings below", self.name);
        self.value.as_table().map(settings_in).ok_or_else(|| self.is_not("a section", hint()))
    }

    /// The items of a list. Anything else is a list of one.
    pub fn items(self) -> Vec<Self> {
        let Some(items) = self.value.as_array() else { return vec![self] };
        items.iter().map(|item| Self { value: item.get_ref(), at: item.span().start, ..self }).collect()
    }

    /// A command, as a list of words or as one line.
    pub fn words(self, example: &str) -> Result<Vec<String>, Mistake> {
        if self.value.is_array() {
            return self.items().into_iter().map(|item| item.text().map(str::to_owned)).collect();
        }
        let hint = format!("write it as in {} = \"{example}\"", self.name);
        let words = shell_words::split(self.text()?)
            .map_err(|_| self.mistake("a quote in the command is not closed", hint))?;
        match words.iter().find(|word| matches!(word.as_str(), "&" | "&&" | "|" | "||" | ">")) {
            Some(word) => Err(self.mistake(
                format!("`{word}` needs a shell"),
                "no shell reads the command, so put that in a script",
            )),
            None => Ok(words),
        }
    }

    /// The choice that the value names, in any case.
    pub fn choice<T: Copy>(self, choices: &[(&'static str, T)]) -> Result<(&'static str, T), Mistake> {
        let text = self.text()?;
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        chosen.copied().ok_or_else(|| self.unknown(self.name, text, &names))
    }

    /// There is no `kind` of this name.
    pub fn unknown(self, kind: &str, name: &str, known: &[&str]) -> Mistake {
        const MOST_LISTED: usize = 10;
        let hint = match near_miss(name, known) {
            Some(near) => format!("did you mean `{near}`?"),
            None if known.len() <= MOST_LISTED => format!("choose one of {}", known.join(", ")),
            None => "`petasos settings --template` lists them".to_owned(),
        };
        self.mistake(format!("there is no {kind} {}", quoted(name)), hint)
    }
}

pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

pub fn quoted(text: &str) -> String {
    format!("`{}`", text::cut(text::prefix(text, 200), 40))
}

fn near_miss<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = Some(name).filter(|name| name.len() < 64)?.to_lowercase();
    let distances = known.iter().map(|it| (strsim::osa_distance(&name, it), *it));
    distances.filter(|(distance, it)| *distance <= it.len().div_ceil(4)).min().map(|(_, it)| it)
}
