//! Hermes' `.env`, judged by the key that reaches the model.

use std::fs;

use super::{CAP, for_each_seed, mutate, pick, soup};
use crate::support::Sandbox;
use crate::trust::serve_model;

const TOKENS: &[&str] = &["A", "B", "=", "\n", "\n", "export ", "${", "${A}", ":-", "}", " #", "\\n", "\r\n"];

#[test]
fn a_key_is_read_in_any_spelling_and_among_any_lines() {
    let sandbox = Sandbox::empty();
    let model = serve_model(&sandbox);
    let ask = |env: &[u8]| {
        fs::write(sandbox.home.join(".env"), env).unwrap();
        let arguments = ["--engine=direct", "-zhi", "--base-url", &model.url, "--api-key-env", "MY_KEY"];
        sandbox.run_within(CAP, &arguments, b"")
    };
    for_each_seed(|random| {
        let inside: String = (0..random.usize(..12)).map(|_| random.char('!'..='~')).collect();
        let key = format!("sk{}x", inside.replace("${", "$"));
        let value = match pick(random, &["", "'", "\""]) {
            "" => key.clone(),
            quote => {
                format!("{quote}{}{quote}", key.replace('\\', "\\\\").replace(quote, &format!("\\{quote}")))
            }
        };
        let [start, equals, end] =
            [&["", "export ", "  "], &["=", " = ", "=\t"], &["\n", "\r\n", " # a 'note\n"]]
                .map(|choices| pick(random, choices));
        // A quote before it could open a value that runs on over its line.
        let (before, after) = (soup(random, TOKENS, 300).replace(['"', '\''], ""), soup(random, TOKENS, 300));
        let env = format!("A=1\n{before}\n{start}MY_KEY{equals}{value}{end}{after}");
        ask(env.as_bytes()).succeeds();
        assert_eq!(model.last().key, Some(key), "{env:?}");

        let mangled = mutate(random, format!("MY_KEY={value}\n").as_bytes(), TOKENS);
        let outcome = ask(&mangled);
        assert!(matches!(outcome.code, Some(0..=2)), "{}: {outcome:?}", mangled.escape_ascii());
    });
}
