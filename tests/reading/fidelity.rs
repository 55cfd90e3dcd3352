//! No character of a path, a glob, an identifier, a formula or a table cell is lost: on screen, in a pipe or in HTML.

use super::with_reply;
use crate::support::Terminal;

const SEEDS: u64 = 3;
const REPLIES_PER_SEED: usize = 150;
const WHOLE: &str = r"2*3*4 __init__ _private_ **kwargs *args a[i](x) &amp; &#27; <T> Vec<u8> ~/a~ \(x_1\) \[y^2\] a\*b C:\dir\ **/*.rs *.py *test* x**2**y $a_1*b_1$ [k]:v (a+b)*(c+d)*(e) \\host\share ~5~ |x|";

fn token(random: &mut fastrand::Rng) -> String {
    let name = |random: &mut fastrand::Rng| {
        let [before, after] = [["", "_", "__", ".", "*", "~"], ["", "_", "__", "*", ".*", ".rs"]]
            .map(|it| it[random.usize(..it.len())]);
        format!("{before}{}{after}", ["pots", "a_b", "x1"][random.usize(..3)])
    };
    match random.usize(..3) {
        0 => random.choice(WHOLE.split(' ').collect::<Vec<_>>()).unwrap().to_owned(),
        1 => format!("D:\\{}\\{}", name(random), name(random)),
        _ => format!("{}/{}/{}", name(random), random.choice(["**", "*", "src"]).unwrap(), name(random)),
    }
}

#[test]
fn rendering_loses_no_character() {
    let tags = regex::Regex::new("<[^>]*>").unwrap();
    for seed in 0..SEEDS {
        let (mut random, mut tokens) = (fastrand::Rng::with_seed(seed), Vec::new());
        let sandbox = with_reply("Start");
        let rows = sandbox.seed();
        for _ in 0..REPLIES_PER_SEED {
            let [one, other] = [token(&mut random), token(&mut random)];
            let reply = match random.usize(..5) {
                0 => format!("See {one} and {other} here."),
                1 => format!("- **Bold** {one}\n- then {other}"),
                2 => format!("| a | b |\n|---|---|\n| {one} | {other} |"),
                3 => format!("| a |\n|---|\n| {one} | {other} |"),
                _ => format!("1. {one}\n7. {other}"),
            };
            rows.message("talk", "assistant", &reply, 102.0);
            tokens.extend([(one, reply.clone()), (other, reply)]);
        }
        drop(rows);
        let mut terminal = Terminal::petasos(&sandbox, &["show", "--no-pager"], (120, 1_200));
        assert_eq!(terminal.exit_code(), 0);
        let html = sandbox.run(&["export", "-", "--format", "html"]).stdout;
        let html =
            tags.replace_all(&html, "").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        for (place, text) in [
            ("on screen", terminal.screen()),
            ("in a pipe", sandbox.run(&["show"]).stdout),
            ("in HTML", html),
        ] {
            let mut rest = text.as_str();
            for (token, reply) in &tokens {
                let shown = &rest[..rest.floor_char_boundary(300)];
                let at = rest.find(token.as_str()).filter(|at| *at < 400 || rest.len() == text.len());
                rest = &rest[at
                    .unwrap_or_else(|| panic!("{token} of {reply:?} is lost {place}:\n{shown}"))
                    + token.len()..];
            }
        }
    }
}

#[test]
fn a_pipe_gets_code_with_its_fences_and_its_lines_whole() {
    let reply = format!("```make\nall:\n\tcc {}\n```", "-Wall ".repeat(40));
    assert!(with_reply(&reply).run(&["show"]).stdout.contains(&reply));
}
