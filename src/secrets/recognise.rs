//! Which strings count as keys. A scrub replaces one wherever it stands, so this is stricter than masking.

use std::ops::Range;

use memchr::memmem::Finder;
use sha2::{Digest, Sha256};

use super::MARKER;
use crate::config::Variables;
use crate::model::secrets::{self, Shape};
use crate::{Home, Result};

/// The start of a key, and whose it is. The first that fits counts.
const VENDORS: [(&str, &str); 16] = [
    ("sk-ant-", "Anthropic key"),
    ("sk-or-", "OpenRouter key"),
    ("sk-proj-", "OpenAI key"),
    ("sk_live_", "Stripe key"),
    ("github_pat_", "GitHub token"),
    ("ghp_", "GitHub token"),
    ("gho_", "GitHub token"),
    ("glpat-", "GitLab token"),
    ("xox", "Slack token"),
    ("AKIA", "AWS access key"),
    ("ASIA", "AWS access key"),
    ("AIza", "Google key"),
    ("hf_", "Hugging Face token"),
    ("npm_", "npm token"),
    ("pypi-", "PyPI token"),
    ("eyJ", "JSON web token"),
];
/// Words with which examples stand in for a key.
const PLACEHOLDERS: [&str; 7] = ["xxxx", "example", "your", "placeholder", "redacted", "changeme", "****"];

#[derive(Clone, PartialEq)]
pub(super) struct Key {
    pub(super) text: String,
    pub(super) kind: String,
}

impl Key {
    pub(super) fn id(&self) -> String {
        format!("{:x}", Sha256::digest(&self.text))[..10].to_owned()
    }

    pub(super) fn masked(&self) -> String {
        if self.text.starts_with("-----") { "***".into() } else { secrets::abridge(&self.text) }
    }

    /// As it is, and as it stands inside JSON once and twice.
    pub(super) fn spellings(&self) -> Vec<String> {
        let escaped = |text: &String| {
            let quoted = serde_json::Value::from(text.as_str()).to_string();
            Some(quoted[1..quoted.len() - 1].to_owned())
        };
        let mut all: Vec<_> = std::iter::successors(Some(self.text.clone()), escaped).take(3).collect();
        all.dedup();
        all
    }
}

/// Knows keys by their shape, and by the values in the home's `.env`.
pub(super) struct Recogniser(Vec<(Key, Vec<Finder<'static>>)>);

impl Recogniser {
    pub(super) fn by_shape() -> Self {
        Self(Vec::new())
    }

    pub(super) fn of(home: &Home) -> Result<Self> {
        let variables = Variables::of(home, &home.install().environment)?;
        let mut named: Vec<_> = variables
            .in_file()
            .filter(|(name, value)| secrets::is_secret_name(name) && is_telling(value, 8))
            .collect();
        named.sort_unstable();
        let keys = named
            .into_iter()
            .map(|(name, value)| Key { text: value.into(), kind: format!("{name} of .env") });
        Ok(Self(keys.map(|key| (key.clone(), finders(&[key]))).collect()))
    }

    /// Each key in `text`, once.
    pub(super) fn keys_in(&self, text: &str) -> Vec<Key> {
        let known =
            self.0.iter().filter(|(_, finders)| finders.iter().any(|it| it.find(text.as_bytes()).is_some()));
        let mut keys: Vec<_> = known.map(|(key, _)| key.clone()).collect();
        let mut seen: std::collections::HashSet<_> = keys.iter().map(|key| key.text.clone()).collect();
        for part in outside_images(text) {
            let shaped = secrets::find(part).filter_map(|(place, shape)| judge(part, place, shape));
            keys.extend(shaped.filter(|key| seen.insert(key.text.clone())));
        }
        keys
    }
}

/// One for each spelling, the longest first, since one key can be the start of another.
pub(super) fn finders(keys: &[Key]) -> Vec<Finder<'static>> {
    let mut spellings: Vec<_> = keys.iter().flat_map(Key::spellings).collect();
    spellings.sort_by_key(|it| std::cmp::Reverse(it.len()));
    spellings.iter().map(|it| Finder::new(it).into_owned()).collect()
}

/// Any run of letters turns up in an encoded image.
fn outside_images(text: &str) -> impl Iterator<Item = &str> {
    let is_encoded = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '+' | '/' | '=');
    text.split(";base64,")
        .enumerate()
        .map(move |(at, part)| if at == 0 { part } else { part.trim_start_matches(is_encoded) })
}

fn judge(text: &str, place: Range<usize>, shape: Shape) -> Option<Key> {
    let found = text[place].trim_end_matches(['.', ')', ']', '}', '>']);
    let found = if shape == Shape::Login { found.split_once(':')?.1 } else { found };
    let vendor = VENDORS.iter().find(|(start, _)| found.starts_with(start)).map(|(_, name)| *name);
    // `sk-learn-compatible` is prose. A key has a digit or a capital, or else one long run of letters.
    let is_words = found.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte))
        && found.split(['-', '_']).all(|word| word.len() < 16);
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"()[]{}<>".contains(&byte);
    let (is_key, kind) = match shape {
        Shape::PrivateKey => (found.len() > 80, "private key"),
        Shape::Key if found.starts_with("eyJ") => (found.matches('.').count() == 2, "token"),
        Shape::Key => (!is_words && !is_placeholder(found) && found.len() >= 16, "key or token"),
        Shape::InAddress | Shape::Login | Shape::Password => {
            (is_telling(found, 10) && found.bytes().all(is_plain), "password")
        }
        Shape::Value => (
            is_telling(found, 16) && found.bytes().all(is_plain) && !found.starts_with(['/', '~', '.']),
            "key or token",
        ),
    };
    // In JSON a private key has `\n` for each line break, and it is the same key.
    let text = if shape == Shape::PrivateKey { unescaped(found) } else { found.to_owned() };
    is_key.then(|| Key { text, kind: vendor.unwrap_or(kind).into() })
}

fn unescaped(text: &str) -> String {
    let once = |text: &String| serde_json::from_str::<String>(&format!("\"{text}\"")).ok();
    std::iter::successors(Some(text.to_owned()), once).take(3).last().unwrap_or_default()
}

/// Whether `value` is unlikely to stand anywhere by chance, as a word or a number would.
fn is_telling(value: &str, shortest: usize) -> bool {
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let is_mixed = has(u8::is_ascii_alphabetic)
        && (has(u8::is_ascii_digit) || value.len() >= 20 && !value.contains([' ', '_', '.']));
    value.len() >= shortest && is_mixed && !is_placeholder(value)
}

fn is_placeholder(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    value.starts_with(['$', '<'])
        || value.contains(MARKER)
        || PLACEHOLDERS.iter().any(|word| value.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_told_from_words_examples_and_images() {
        let kinds = |text: &str| {
            Vec::from_iter(Recogniser::by_shape().keys_in(text).into_iter().map(|key| key.kind)).join(", ")
        };
        for (text, expected) in [
            ("use sk-ant-api03-Zq8mK2vLp9Rt4Wn7. Then sk-ant-api03-Zq8mK2vLp9Rt4Wn7", "Anthropic key"),
            ("sk-abcdefghijklmnopqrstuvwx", "key or token"),
            ("postgres://kiln:h7Gq2mPx91@db/main and curl -u bob:Zr4tPq88vLm host", "password, password"),
            (r#"{"api_key": "9f8e7d6c5b4a39281706"}"#, "key or token"),
            ("the task-list and the task-management-system are sk-learn-compatible", ""),
            ("sk-xxxxxxxxxxxxxxxxxxxxxxxx AKIAIOSFODNN7EXAMPLE API_KEY=your-key-goes-here-123", ""),
            (
                "postgres://postgres:postgres@db, token = tokenizer.encode_plus, secret: /run/secrets/db_password_1",
                "",
            ),
            ("data:image/png;base64,AAAA/AKIA0123456789ABCDEF/AA== eyJhbGciOiJIUzI1NiJ9", ""),
        ] {
            assert_eq!(kinds(text), expected, "{text}");
        }
    }
}
