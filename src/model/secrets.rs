//! Recognising keys and passwords in text, and masking them.
//!
//! This runs on every preview, so it is one pass over the words with nothing to set up. A mask never
//! takes in a quote or half an escape, so JSON stays JSON.

use std::borrow::Cow;
use std::ops::Range;

/// The least that follows a vendor's prefix in a key.
const SHORTEST_BODY: usize = 10;
/// A value is judged by this many bytes. One that is passed over is looked at again from its next word, so
/// with no limit the work would be quadratic.
const LOOKED_AT: usize = 256;
/// Keys that go on with letters and digits. With `_` or `-` soon after, they are names like `hf_hub_download`.
pub(crate) const PLAIN_PREFIXES: &str = "ghp_ gho_ ghu_ ghs_ ghr_ pplx- fc- sk_live_ sk_test_ rk_live_ sk_ hf_ r8_ npm_ \
    dop_v1_ doo_v1_ am_ tvly- exa_ gsk_ syt_ retaindb_ hsk- mem0_ brv_ xai- ntn_ fw- fw_ fpk_ AKIA ASIA";
/// Keys that go on with anything.
pub(crate) const OPEN_PREFIXES: &str = "sk- github_pat_ glpat- xapp- xoxa- xoxb- xoxp- xoxr- xoxs- AIza fal_ bb_live_ \
    gAAAA pypi- tvly-dev- tvly-prod-";
/// How the names of secrets end, in lower case and without `_` and `-`.
const NAME_ENDINGS: &str = "apikey token secret password passwd passphrase credential credentials privatekey \
    accesskey secretkey secretvalue keymaterial authorization";
/// Values that only say where a secret is kept.
const REFERENCES: [&str; 6] = ["$", "<", "{", "os.", "process.env", "***"];
/// What follows a flag that is being talked about, and not used.
const AFTER_FLAG_IN_PROSE: [&str; 4] = ["flag", "option", "argument", "instead"];

/// `text` with each recognised secret cut down to its first 6 and last 4 characters, or to `***`.
pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let (mut masked, mut copied, mut at) = (String::new(), 0, 0);
    while at < bytes.len() {
        if !is_word(bytes[at]) {
            at += 1;
            continue;
        }
        let word = at..run_end(bytes, at, is_word);
        // In JSON text, the letter of an escape such as `\n` is no part of the word after it.
        let escape = match bytes[at] {
            _ if at == 0 || bytes[at - 1] != b'\\' => 0,
            b'n' | b'r' | b't' => 1,
            b'u' if word.len() > 5 => 5,
            _ => 0,
        };
        at = word.end;
        if let Some((secret, hide)) = secret_at(text, word.start + escape..word.end) {
            masked.push_str(&text[copied..secret.start]);
            masked.push_str(&hide(&text[secret.clone()]));
            (copied, at) = (secret.end, secret.end);
        }
    }
    if copied == 0 { text.into() } else { (masked + &text[copied..]).into() }
}

/// Whether a field or variable of this name holds a secret.
pub(crate) fn is_secret_name(name: &str) -> bool {
    let letters =
        || name.bytes().rev().filter(|byte| !b"_-".contains(byte)).map(|it| it.to_ascii_lowercase());
    name.ends_with("_KEY")
        || name.ends_with("_AUTH")
        || NAME_ENDINGS.split(' ').any(|ending| letters().take(ending.len()).eq(ending.bytes().rev()))
}

/// Enough of a long key to tell which one it was.
pub(crate) fn abridge(secret: &str) -> String {
    match (secret.get(..6), secret.get(secret.len().saturating_sub(4)..)) {
        (Some(head), Some(tail)) if secret.chars().count() >= 18 => format!("{head}...{tail}"),
        _ => conceal(secret),
    }
}

fn conceal(_: &str) -> String {
    "***".into()
}

type Hide = fn(&str) -> String;

/// The secret that `word` is, or that it introduces.
fn secret_at(text: &str, word: Range<usize>) -> Option<(Range<usize>, Hide)> {
    let (name, rest) = (&text[word.clone()], &text[word.end..]);
    if name == "-----BEGIN" {
        return Some((private_key(text, word.start)?, |_| "[REDACTED PRIVATE KEY]".into()));
    }
    if rest.starts_with("://") {
        return Some((password_in_address(text, word.end + 3)?, conceal));
    }
    if matches!(name, "-u" | "--user") {
        return Some((login(text, word.end)?, |login| {
            // The name is often a key itself.
            format!("{}:***", mask(login.split_once(':').map_or("", |(name, _)| name)))
        }));
    }
    if let Some(key) = key(text, word.clone()) {
        return Some((key, abridge));
    }
    let value = assigned_value(text, word)?;
    Some((value, if name.to_ascii_lowercase().contains("pass") { conceal } else { abridge }))
}

fn key(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let (bytes, name) = (text.as_bytes(), &text[word.clone()]);
    let next_word = |separator: u8, shortest: usize| {
        let next =
            (bytes.get(word.end) == Some(&separator)).then(|| run_end(bytes, word.end + 1, is_word))?;
        (next - word.end > shortest).then_some(word.end + 1..next)
    };
    let dotted = || word.start..run_end(bytes, word.end, |byte| is_word(byte) || byte == b'.');
    let chat_bot = name.trim_start_matches("bot");
    if name == "Bearer" {
        return next_word(b' ', 16).map(|token| token.start..run_end(bytes, token.end, is_in_value));
    } else if name == "SG" {
        return next_word(b'.', SHORTEST_BODY).map(|_| dotted());
    } else if chat_bot.len() >= 8 && chat_bot.bytes().all(|byte| byte.is_ascii_digit()) {
        return next_word(b':', 30);
    } else if name.len() < SHORTEST_BODY + 3 {
        return None;
    } else if name.starts_with("eyJ") {
        return Some(dotted());
    }
    let bodies = |prefixes: &'static str| {
        prefixes.split(' ').filter_map(|prefix| name.strip_prefix(prefix)?.get(..SHORTEST_BODY))
    };
    let known = bodies(OPEN_PREFIXES).next().is_some()
        || bodies(PLAIN_PREFIXES).any(|body| body.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    known.then_some(word)
}

/// The value in `NAME=value`, `name: value`, `"name": "value"` or `--name value`, if it names a secret.
fn assigned_value(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let spaces = |at| run_end(bytes, at, |byte| byte == b' ');
    let quote = |at| {
        let mark = run_end(bytes, at, |byte| byte == b'\\');
        bytes.get(mark).filter(|byte| b"\"'".contains(byte)).map(|_| mark + 1)
    };
    let closing = quote(name.end);
    let sign_at = spaces(closing.unwrap_or(name.end));
    let sign = bytes.get(sign_at).copied().filter(|sign| b"=:".contains(sign));
    let flag = text[name.clone()].strip_prefix("--").filter(|flag| !flag.starts_with("no-"));
    let follows_flag = flag.is_some() && closing.is_none() && sign_at > name.end;
    if sign.is_none() && !follows_flag || !is_secret_name(&text[name.clone()]) {
        return None;
    }
    let value_at = spaces(sign_at + usize::from(sign.is_some()));
    let opening = quote(value_at);
    let mut start = opening.unwrap_or(value_at);
    let scheme = run_end(bytes, start, is_word);
    if ["bearer", "basic", "token"].iter().any(|known| text[start..scheme].eq_ignore_ascii_case(known)) {
        start = spaces(scheme);
    }
    let end = match opening {
        // A quote with a comma or a bracket after it closes a string, and opens none.
        Some(_) if bytes.get(start).is_some_and(|byte| b",:]}) ".contains(byte)) => return None,
        Some(_) => run_end(bytes, start, |byte| !b"\"'\\\r\n".contains(&byte)),
        None if closing.is_some() => return None,
        None => run_end(&bytes[..bytes.len().min(start + LOOKED_AT)], start, is_in_value),
    };
    let value = &text[start..end];
    let is_prose = opening.is_none()
        && sign == Some(b':')
        && (value.len() < 6 || value.len() < 12 && value.bytes().all(|byte| byte.is_ascii_alphabetic()));
    let is_code = opening.is_none() && value.contains(['(', '[']) || value.starts_with(['=', ':']);
    let is_harmless = value.contains("...") || REFERENCES.iter().any(|start| value.starts_with(start));
    let is_bare_flag = sign.is_none()
        && opening.is_none()
        && (value.starts_with('-') || AFTER_FLAG_IN_PROSE.contains(&value.trim_end_matches('.')));
    let whole_end = || if opening.is_some() { end } else { run_end(bytes, end, is_in_value) };
    (value.len() >= 4 && !is_prose && !is_code && !is_harmless && !is_bare_flag).then(|| start..whole_end())
}

/// The `name:password` that follows `-u` or `--user`.
fn login(text: &str, flag_end: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let value_at = run_end(bytes, flag_end, |byte| b" =".contains(&byte));
    if value_at == flag_end {
        return None;
    }
    let start = run_end(bytes, value_at, |byte| b"\\\"'".contains(&byte));
    let colon = run_end(bytes, start, |byte| is_word(byte) || b".@${}".contains(&byte));
    if bytes.get(colon) != Some(&b':') || colon == start && start > value_at {
        return None;
    }
    let is_quoted = bytes[value_at..start].last().is_some_and(|byte| *byte != b'\\');
    let is_in_password = |byte| match is_quoted {
        true => !b"\"'\\\r\n".contains(&byte),
        false => is_in_value(byte) || !byte.is_ascii(),
    };
    let end = run_end(&bytes[..text.floor_char_boundary(colon + LOOKED_AT)], colon + 1, is_in_password);
    let password = &text[colon + 1..end];
    // Containers take `-u 1000:1000`, and some tools take an address.
    let is_owner = text[start..end].bytes().all(|byte| byte.is_ascii_digit() || byte == b':');
    let is_harmless =
        password.starts_with("//") || REFERENCES.iter().any(|start| password.starts_with(start));
    (!password.is_empty() && !is_owner && !is_harmless).then(|| start..run_end(bytes, end, is_in_password))
}

/// The password in `user:password@host`, or a token that stands there alone.
fn password_in_address(text: &str, start: usize) -> Option<Range<usize>> {
    let end = run_end(text.as_bytes(), start, |byte| byte > b' ' && !b"/\"'\\<>".contains(&byte));
    let user = text[start..end].rsplit_once('@')?.0;
    let secret = user.split_once(':').map(|(_, password)| password).or((user.len() >= 16).then_some(user))?;
    (!secret.is_empty()).then(|| start + user.len() - secret.len()..start + user.len())
}

/// A PEM block, up to its last line or to wherever it was cut off.
fn private_key(text: &str, start: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let label = |at| run_end(bytes, at, |byte| byte == b' ' || byte.is_ascii_uppercase());
    let dashes = |at| run_end(bytes, at, |byte| byte == b'-');
    let label_end = label(dashes(start));
    if !text[start..label_end].contains("PRIVATE KEY") {
        return None;
    }
    let is_in_body = |at: &usize| bytes[*at].is_ascii() && !b"\"'`".contains(&bytes[*at]);
    let is_last_line = |at: &usize| bytes[*at..].starts_with(b"-----END");
    let body_end =
        (label_end..bytes.len()).find(|at| !is_in_body(at) || is_last_line(at)).unwrap_or(bytes.len());
    let end = match is_last_line(&body_end) {
        true => dashes(label(dashes(body_end))),
        false => start + text[start..body_end].trim_end_matches('\\').len(),
    };
    Some(start..end)
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn is_in_value(byte: u8) -> bool {
    byte.is_ascii_graphic() && !b"\"'`\\&,;".contains(&byte)
}

fn run_end(bytes: &[u8], start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    start + bytes[start..].iter().take_while(|byte| belongs(**byte)).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn secrets_are_masked() {
        for (text, expected) in [
            ("use sk-abcdefghijklmnopqrstuvwx.", "use sk-abc...uvwx."),
            ("窑ghp_0123456789窑", "窑***窑"),
            (r#"{"a":"x\nsk-abcdefghijklmnopqrstuvwx"}"#, r#"{"a":"x\nsk-abc...uvwx"}"#),
            ("export KILN_API_KEY=abcd1234 && go", "export KILN_API_KEY=*** && go"),
            (r#"{\"password\": \"two words and some more\"}"#, r#"{\"password\": \"***\"}"#),
            ("Authorization: Bearer abcdefghijklmnopqrstuvwx", "Authorization: Bearer abcdef...uvwx"),
            ("mysql --password hunter3secret db", "mysql --password *** db"),
            ("run --api-key 'two words' now", "run --api-key '***' now"),
            ("curl -u bob:hunter4secret host", "curl -u bob:*** host"),
            (r#"curl --user \"bob@kiln.example:a b\" host"#, r#"curl --user \"bob@kiln.example:***\" host"#),
            ("curl --user=ghp_0123456789:basic", "curl --user=***:***"),
            ("postgres://kiln:p@ss@db/main", "postgres://kiln:***@db/main"),
            ("/bot12345678:AAAAAAAAAABBBBBBBBBBCCCCCCCCCC/get", "/bot12345678:AAAAAA...CCCC/get"),
            ("eyJhbGciOiJIUzI1.eyJzdWIi.c2lnbmVk", "eyJhbG...bmVk"),
            (
                "a -----BEGIN EC PRIVATE KEY-----\nAAAA\n-----END EC PRIVATE KEY----- b",
                "a [REDACTED PRIVATE KEY] b",
            ),
        ] {
            assert_eq!(mask(text), expected);
        }
    }

    #[test]
    fn ordinary_text_is_not_even_copied() {
        for text in [
            "the task-management-system calls hf_hub_download",
            "the --password flag, psql --no-password kiln, login --token --verbose, --token $TOKEN",
            "docker run -u 1000:1000, date -u +%H:%M, git push -u origin a:b, scan -u https://kiln.example",
            "max_tokens=4096, token = next(words), API_KEY=$KEY",
            "Forgot the password: reset it at https://kiln.example:8080/a@b",
            r#"{"token": 12345678, "session_key": "agent:main"}"#,
        ] {
            assert!(matches!(mask(text), Cow::Borrowed(_)), "{}", mask(text));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn json_stays_json(
            pieces in prop::collection::vec(prop::collection::vec(prop::sample::select(&[
                "sk-abcdefghijklmnop", "token", "=", ":", " ", "\"", "'", "\\", "\n", "\x01", "窑窑窑", "x://", "@",
                "Bearer", "abcdefghijklmnopqrstuvwx", "-----BEGIN PRIVATE KEY-----", "-----END", "u",
                "--token ", "-u ", "bob:",
            ][..]), 0..8), 1..4),
        ) {
            let strings: Vec<_> = pieces.iter().map(|pieces| pieces.concat()).collect();
            let json = serde_json::json!(strings).to_string();
            let masked: Vec<String> = serde_json::from_str(&mask(&json)).unwrap();
            prop_assert_eq!(masked.len(), strings.len());
        }
    }
}
