//! Colouring code. Grammars only say what each token is; the colours are the theme's.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::theme::Role;

/// Grammars can take very long over minified code.
const LONGEST_LINE: usize = 1_000;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The innermost scope that starts with one of these decides.
static COLOURS: LazyLock<Vec<(Scope, Option<Role>)>> = LazyLock::new(|| {
    let colours = [
        ("comment", Some(Role::Faint)),
        ("string", Some(Role::Good)),
        ("constant", Some(Role::Warning)),
        ("keyword.operator", None),
        ("keyword", Some(Role::Hermes)),
        ("storage", Some(Role::Hermes)),
        ("entity.name", Some(Role::You)),
        ("variable.function", Some(Role::You)),
        ("support", Some(Role::Code)),
        ("markup.inserted", Some(Role::Good)),
        ("markup.deleted", Some(Role::Error)),
        ("meta.diff", Some(Role::Code)),
    ];
    colours.into_iter().filter_map(|(name, colour)| Some((Scope::new(name).ok()?, colour))).collect()
});

/// The coloured stretches of a snippet, in order.
pub type Painted = Arc<[(Range<usize>, Role)]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Snippet {
    pub language: String,
    pub code: String,
}

impl Snippet {
    /// The first use of a language compiles its grammar, so a screen should not wait for this.
    pub fn paint(&self) -> Painted {
        let language = match self.language.as_str() {
            "shell" | "console" => "bash",
            other => other,
        };
        let mut stretches = Vec::new();
        let Some(grammar) = GRAMMARS.find_syntax_by_token(language) else { return stretches.into() };
        let (mut parser, mut scopes, mut offset) = (ParseState::new(grammar), ScopeStack::new(), 0);
        for line in self.code.split_inclusive('\n').take_while(|line| line.len() <= LONGEST_LINE) {
            let Ok(steps) = parser.parse_line(line, &GRAMMARS) else { break };
            for (range, step) in ScopeRangeIterator::new(&steps, line) {
                let colour = scopes.apply(step).ok().and_then(|()| colour_of(&scopes));
                stretches.extend(colour.map(|colour| (offset + range.start..offset + range.end, colour)));
            }
            offset += line.len();
        }
        stretches.into()
    }
}

fn colour_of(scopes: &ScopeStack) -> Option<Role> {
    let known = |scope: &Scope| COLOURS.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(known).and_then(|(_, role)| *role)
}
