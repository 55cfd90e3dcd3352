//! Seeded fuzzers for the parsers. `PETASOS_FUZZ_ROUNDS` and `PETASOS_FUZZ_SEED` say how many seeds, from which on.

mod content;
mod dotenv;
mod import;
mod protocol;
mod search;
mod times;

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

/// Mebibytes and CPU seconds for one command on a few kilobytes.
const CAP: (u32, u32) = (256, 20);

/// Characters that change length when they are folded, escaped or cut, and those that parsers stop at.
const AWKWARD: &[&str] = &[
    "\"",
    "'",
    "\\",
    " ",
    "\t",
    "\n",
    "\r",
    "\0",
    "\x1b[31m",
    "\x7f",
    "\u{85}",
    "\u{a0}",
    "é",
    "e\u{301}",
    "\u{301}",
    "İ",
    "ß",
    "ǅ",
    "ﬁ",
    "Σ",
    "’",
    "灯",
    "한",
    "👩‍💻",
    "\u{202e}",
    "\u{feff}",
    "\u{fffd}",
    "\u{10ffff}",
    "%",
    "_",
    "*",
    ":",
    "-",
    "#",
    "=",
    "$",
    "{",
    "}",
    "[",
    "]",
    ",",
];

fn for_each_seed(mut round: impl FnMut(&mut Rng)) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |value| value.parse::<u64>().unwrap());
    let first = setting("PETASOS_FUZZ_SEED", 0);
    for seed in first..first + setting("PETASOS_FUZZ_ROUNDS", 12) {
        let outcome = catch_unwind(AssertUnwindSafe(|| round(&mut Rng::with_seed(seed))));
        assert!(outcome.is_ok(), "to repeat it: PETASOS_FUZZ_SEED={seed} PETASOS_FUZZ_ROUNDS=1");
    }
}

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

/// Up to `most` of a parser's own tokens, with awkward characters among them.
fn soup(random: &mut Rng, tokens: &[&str], most: usize) -> String {
    let count = random.usize(..=most);
    let next = |_| if random.u8(..4) == 0 { pick(random, AWKWARD) } else { pick(random, tokens) };
    (0..count).map(next).collect()
}

/// Cuts, repeats or changes a few places of a sample, or puts tokens in.
fn mutate(random: &mut Rng, sample: &[u8], tokens: &[&str]) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let end = (start + random.usize(..12)).min(bytes.len());
        let replacement = match random.u8(..8) {
            0 => bytes[start..end].repeat(random.usize(2..40)),
            1 => vec![random.u8(..)],
            2 => {
                bytes.truncate(start);
                continue;
            }
            _ => soup(random, tokens, 2).into_bytes(),
        };
        bytes.splice(start..end, replacement);
    }
    bytes
}
