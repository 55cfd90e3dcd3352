//! Which strings count as keys. A scrub replaces one wherever it stands, so this is far stricter than masking.

use std::collections::HashSet;

use regex::bytes::Regex;

use super::key::{self, Key, Needles};
use crate::config::Variables;
use crate::model::secrets::{OPEN_PREFIXES, PLAIN_PREFIXES, is_secret_name};
use crate::{Home, Result};

/// The start of a key, and whose it is.
const VENDORS: [(&str, &str); 17] = [
    ("sk-ant-", "Anthropic key"),
    ("sk-or-", "OpenRouter key"),
    ("sk-proj-", "OpenAI key"),
    ("sk_live_", "Stripe key"),
    ("github_pat_", "GitHub token"),
    ("ghp_", "GitHub token"),
    ("gho_", "GitHub token"),
    ("glpat-", "GitLab token"),
    ("xox", "Slack token"),
    ("hooks.slack", "Slack webhook"),
    ("AKIA", "AWS access key"),
    ("ASIA", "AWS access key"),
    ("AIza", "Google key"),
    ("hf_", "Hugging Face token"),
    ("npm_", "npm token"),
    ("pypi-", "PyPI token"),
    ("eyJ", "JSON web token"),
];
/// Words with which examples stand in for a key.
const PLACEHOLDERS: [&str; 8] =
    ["xxxxx", "XXXXX", "example", "EXAMPLE", "your", "YOUR", "placeholder", "changeme"];
/// A longer value is data. The limit also keeps the work linear.
const LONGEST_VALUE: usize = 512;
/// Room for the lines between the header of a private key and its body, and then between two lines of that.
const FIRST_GAP: usize = 160;
const LATER_GAP: usize = 24;

/// Knows keys by their shape, by the name before them, and by the values in the home's `.env`.
pub(super) struct Recogniser {
    pattern: Regex,
    known: Vec<(Key, Needles)>,
}

impl Recogniser {
    pub(super) fn by_shape() -> Result<Self> {
        let [open, plain] = [OPEN_PREFIXES, PLAIN_PREFIXES].map(|all| all.replace(' ', "|"));
        let kinds = [
            format!(r"(?<key>(?:{open}|whsec_|ya29\.)[\w-]{{10,}}|(?:{plain})[A-Za-z0-9]{{10}}[\w-]*"),
            r"(?:eyJ|SG\.)[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]{8,})?|\d{8,12}:[\w-]{30,}|hooks\.slack\.com/services/[\w/]{20,})".into(),
            r"(?<private>-----BEGIN [A-Z ]*PRIVATE KEY-----)".into(),
            r"(?<address>://[\w.%+-]*:)".into(),
            r#"(?<password>(?i:passw(?:or)?d|passphrase)["'\\]*[ \t]*[=:][ \t]*|--password +| (?:-u|--user)[ =]["'\\]*[\w.@-]*:)"#.into(),
            r#"(?:(?i:token|secret|(?:api|access|account|private|secret)[_-]?key)|_KEY)["'\\]*[ \t]*[=:][ \t]*|Bearer +"#.into(),
        ];
        Ok(Self { pattern: key::regex(&kinds.join("|"))?, known: Vec::new() })
    }

    pub(super) fn learn_env(&mut self, home: &Home) -> Result<()> {
        let variables = Variables::of(home, &home.install().environment)?;
        let mut named: Vec<_> = variables.in_file().filter(|(name, _)| is_secret_name(name)).collect();
        named.sort_unstable();
        for (name, value) in named {
            // A password that a person made up need not look random. It must only not be a word, a number or a path.
            let is_password = name.to_uppercase().contains("PASS")
                && value.len() >= 8
                && !is_path(value)
                && value.contains(char::is_alphabetic)
                && !value.chars().all(char::is_alphabetic);
            if is_password && !is_placeholder(value)
                || is_random(value, 8)
                || !self.by_pattern(value.as_bytes()).is_empty()
            {
                let key = Key { parts: vec![value.into()], kind: format!("{name} of .env") };
                self.known.push((key.clone(), Needles::of(&[key])?));
            }
        }
        Ok(())
    }

    /// Each key in `text`, once.
    pub(super) fn keys_in(&self, text: &[u8]) -> Vec<Key> {
        let known = self.known.iter().filter(|(_, needles)| needles.are_in(text)).map(|(key, _)| key.clone());
        let mut seen = HashSet::new();
        known.chain(self.by_pattern(text)).filter(|key| seen.insert(key.parts.clone())).collect()
    }

    fn by_pattern(&self, text: &[u8]) -> Vec<Key> {
        let mut keys = Vec::new();
        for found in self.pattern.captures_iter(text) {
            let (whole, is) = (found.get_match(), |name| found.name(name).is_some());
            let (before, after) = (&text[..whole.start()], &text[whole.end()..]);
            let one = |value: Option<&str>| Vec::from_iter(value.map(str::to_owned));
            let (parts, kind) = if is("key") {
                let key = str::from_utf8(whole.as_bytes()).ok();
                (one(key.filter(|it| starts_a_word(before) && is_shaped_key(it))), "key or token")
            } else if is("private") {
                (lines_of_private_key(after), "private key")
            } else if is("address") {
                (one(password_in_address(after).filter(|it| is_random(it, 8))), "password")
            } else if is("password") {
                (one(value_at(after).filter(|it| is_random(it, 8))), "password")
            } else {
                (one(value_at(after).filter(|it| is_random(it, 16))), "key or token")
            };
            let Some(first) = parts.first() else { continue };
            let vendor = VENDORS.iter().find(|(start, _)| first.starts_with(start));
            keys.push(Key { kind: vendor.map_or(kind, |(_, name)| name).into(), parts });
        }
        keys
    }
}

/// Whether a word starts after `before`. The end of an escape or of a colour is no part of it, and in an encoded
/// image there are no words.
fn starts_a_word(before: &[u8]) -> bool {
    let tail = &before[before.len().saturating_sub(80)..];
    let is_encoded = tail.len() == 80 && tail.iter().all(|byte| is_base64(*byte));
    let is_colour = tail.strip_suffix(b"m").is_some_and(|rest| {
        rest.iter().rfind(|byte| !byte.is_ascii_digit() && **byte != b';') == Some(&b'[')
    });
    let is_escape = matches!(
        tail,
        [.., b'\\', b'n' | b'r' | b't']
            | [.., b'%', _, _]
            | [.., b'\\', b'u', _, _, _, _]
            | [.., b'/', b'b', b'o', b't']
    );
    !is_encoded
        && (is_colour
            || is_escape
            || tail.last().is_none_or(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte)))
}

/// `sk-learn-compatible` is prose. A key looks random, or has one long run of letters and digits.
fn is_shaped_key(text: &str) -> bool {
    let has_long_run = text.split(['-', '_', '.', '/']).any(|run| run.len() >= 16);
    is_random(text, 16) || has_long_run && !is_placeholder(text)
}

/// The value that `text` starts with, if it is one word, quoted or not.
fn value_at(text: &[u8]) -> Option<&str> {
    let is_quote = |byte: &u8| b"\"'`".contains(byte);
    let text = &text[..text.len().min(LONGEST_VALUE)];
    let opening = text.iter().position(|byte| *byte != b'\\').filter(|at| is_quote(&text[*at]));
    let text = &text[opening.map_or(0, |at| at + 1)..];
    let ends = |byte: &u8| {
        *byte <= b' ' || *byte == b'\\' || is_quote(byte) || opening.is_none() && b"|,;".contains(byte)
    };
    let end = text.iter().position(ends).or((text.len() < LONGEST_VALUE - 16).then_some(text.len()))?;
    let value = str::from_utf8(&text[..end]).ok()?;
    if opening.is_some() {
        return Some(value);
    }
    // In an address, the next parameter ends it.
    let value =
        value.split_once('&').filter(|(_, rest)| rest.contains('=')).map_or(value, |(first, _)| first);
    Some(value.trim_end_matches(['.', ')', ']', '}', '>']))
        .filter(|value| !value.contains(['(', '[', '{', '<']))
}

fn password_in_address(text: &[u8]) -> Option<&str> {
    let end = text
        .iter()
        .take(LONGEST_VALUE)
        .take_while(|byte| **byte > b' ' && !b"/\"'\\<>".contains(byte))
        .count();
    Some(str::from_utf8(&text[..end]).ok()?.rsplit_once('@')?.0)
}

/// The encoded lines that follow a header. Each is replaced by itself, so that nothing between them is lost.
fn lines_of_private_key(text: &[u8]) -> Vec<String> {
    let (mut lines, mut at, mut last_end) = (Vec::new(), 0, 0);
    while at < text.len() && at - last_end < if lines.is_empty() { FIRST_GAP } else { LATER_GAP } {
        if !is_base64(text[at]) {
            at += if matches!(text[at..], [b'\\', b'n' | b'r', ..]) { 2 } else { 1 };
            continue;
        }
        let end = at + text[at..].iter().take_while(|byte| is_base64(**byte)).count();
        let is_last = !lines.is_empty()
            && end - at >= 16
            && text[end..].iter().take(LATER_GAP).filter(|byte| **byte == b'-').count() >= 5;
        if end - at >= 40 || is_last {
            lines.push(String::from_utf8_lossy(&text[at..end]).into_owned());
            last_end = end;
        }
        at = end;
    }
    lines
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// Words and names seldom change between small letters, capitals and digits. Random text does at every other place.
fn is_random(value: &str, shortest: usize) -> bool {
    let changes = value.as_bytes().windows(2).filter(|pair| {
        let (one, next) = (pair[0], pair[1]);
        one.is_ascii_alphanumeric()
            && next.is_ascii_alphanumeric()
            && (one.is_ascii_digit() != next.is_ascii_digit()
                || one.is_ascii_lowercase() && next.is_ascii_uppercase())
    });
    let is_mixed =
        changes.count() >= (value.len() / 5).max(3) && value.contains(|letter: char| letter.is_ascii_digit());
    value.len() >= shortest && is_mixed && !is_path(value) && !is_placeholder(value)
}

fn is_path(value: &str) -> bool {
    let first_folder =
        value.strip_prefix('/').and_then(|rest| rest.split_once('/')).map(|(folder, _)| folder);
    let is_word = |folder: &str| folder.chars().skip(1).all(|letter| letter.is_ascii_lowercase());
    value.starts_with("~/")
        || value.starts_with("./")
        || value.contains("://")
        || first_folder.is_some_and(is_word)
}

fn is_placeholder(value: &str) -> bool {
    value.starts_with("${") || value.contains("...") || PLACEHOLDERS.iter().any(|word| value.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(text: &str) -> Vec<String> {
        Recogniser::by_shape()
            .unwrap()
            .keys_in(text.as_bytes())
            .into_iter()
            .flat_map(|key| key.parts)
            .collect()
    }

    #[test]
    fn a_key_is_taken_whole_and_with_nothing_around_it() {
        for (before, key, after) in [
            ("use ", "sk-ant-api03-Zq8mK2vLp9Rt4Wn7", ". Then"),
            ("", "sk-abcdefghijklmnopqrstuvwx", ""),
            ("\x1b[1;32m", "ghp_0123456789abcdefGHIJ", "\x1b[0m"),
            (r"\u001b[32m", "ghp_0123456789abcdefGHIJ", r"\n"),
            ("Bearer%20", "ghp_0123456789abcdefGHIJ", "&x=1"),
            ("/bot", "12345678:AAH9x7Qm2LpZ4kT8vRw1YbN6cD3fGjS5uEo", "/get"),
            ("postgres://kiln:", "h7Gq2m@Px91", "@db/main"),
            ("curl -u bob:", "Zr4tPq88vLm", " host"),
            (r#"{\"password\": \""#, "Xk29]mQ7zLp44Rw", r#"\"}"#),
            ("api_key: `", "9f8e7d6c5b4a39281706", "`"),
            ("|api_key=", "9f8e7d6c5b4a39281706", "|some|table|cells"),
            ("?token=", "9f8e7d6c5b4a39281706", "&page=2"),
            ("DB_PASSWORD=", "Tr0ub4dor99&3horseB4ttery", "\n"),
            ("AWS_SECRET_ACCESS_KEY=", "/Jalr9XUtnFEMI/K7MDENG/bPxR3iCYq8Lm2zT4w", ""),
        ] {
            assert_eq!(parts(&format!("{before}{key}{after}")), [key]);
        }
    }

    #[test]
    fn words_code_paths_examples_and_images_are_no_keys() {
        for text in [
            "the task-list and the task-management-system are sk-learn-compatible",
            "sk-xxxxxxxxxxxxxxxxxxxxxxxx AKIAIOSFODNN7EXAMPLE API_KEY=your-key-goes-here-123",
            "postgres://postgres:postgres@db ssh://deployment-user-01@host secret: /run/secrets/d8b1f0c2a9e7",
            "token: CancellationTokenSource; const token = response.data.oauth2Token; password = settings.DB2_PASSWORD",
            "CACHE_KEY=user_profile_cache_v2 S3_KEY=reports/2026/q1-summary.csv secret: my-tls-cert-prod-2024",
            "It starts with -----BEGIN OPENSSH PRIVATE KEY----- and ssh says invalid format.\n\nHere is my plan for the week",
            &format!("data:image/png;base64,{}/AKIA0123456789ABCDEF/AA==", "Qm9v".repeat(30)),
        ] {
            assert_eq!(parts(text), [""; 0]);
        }
    }

    #[test]
    fn of_a_private_key_only_the_encoded_lines_are_taken() {
        let lines = ["MIIE".repeat(16), "nQ2x".repeat(16), "Zk9w".repeat(5)];
        for line_break in ["\n", "\r\n", r"\n", "\\n\"\n    \""] {
            let all = [
                "-----BEGIN RSA PRIVATE KEY-----",
                "Comment: Ann's",
                &lines.join(line_break),
                "-----END RSA PRIVATE KEY----- Thanks",
            ];
            assert_eq!(parts(&all.join(line_break)), lines);
        }
    }
}
