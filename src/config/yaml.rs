//! YAML as a tree whose unquoted scalars keep their spelling.
//!
//! Hermes reads YAML 1.1, in which `off`, `y`, `0755` and `12:30` do not mean what they do in 1.2.
//! Writing them back as they were leaves their meaning to Hermes.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

pub(super) const MAX_DEPTH: usize = 64;
/// What a file may come to with its aliases written out, counting each node as some bytes.
const MAX_WEIGHT: usize = 32 << 20;
const NODE_WEIGHT: usize = 32;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Node {
    Plain(String),
    Quoted(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Default for Node {
    fn default() -> Self {
        Self::Map(Vec::new())
    }
}

#[derive(Debug)]
pub(super) enum Problem {
    Syntax(String),
    TooLarge,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax(problem) => write!(out, "it is not valid YAML: {problem}"),
            Self::TooLarge => write!(
                out,
                "it nests past the limit of {MAX_DEPTH} levels, or its aliases expand past {} MiB",
                MAX_WEIGHT >> 20
            ),
        }
    }
}

impl Node {
    pub(super) fn parse(text: &str) -> Result<Self, Problem> {
        Self::parse_with_repeated_key(text).map(|(node, _)| node)
    }

    /// Also gives a key that stands twice in one mapping of `text`.
    pub(super) fn parse_with_repeated_key(text: &str) -> Result<(Self, Option<String>), Problem> {
        let Builder { root, repeated_key, .. } = Builder::read(text)?;
        Ok((root.unwrap_or(Self::Plain(String::new())), repeated_key))
    }

    /// A value from a command line, where text such as `note: #1` needs no quotes.
    pub(super) fn from_argument(text: &str) -> Result<Self, Problem> {
        if text.starts_with(['[', '{', '"', '\'']) {
            return Self::parse(text);
        }
        let plain = Self::Plain(text.to_owned());
        let is_plain = !text.is_empty() && Self::parse(text).is_ok_and(|node| node == plain);
        Ok(if is_plain { plain } else { Self::Quoted(text.to_owned()) })
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Plain(text) if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    /// A scalar that is neither null nor blank.
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Plain(text) | Self::Quoted(text) if !self.is_null() => Some(text.trim()),
            _ => None,
        }
        .filter(|text| !text.is_empty())
    }

    pub(crate) fn entries(&self) -> &[(Self, Self)] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    /// The same tree with no entry of these names, at any depth.
    pub(crate) fn without(&self, names: &[&str]) -> Self {
        match self {
            Self::Map(entries) => {
                let kept = entries.iter().filter(|(key, _)| key.text().is_none_or(|it| !names.contains(&it)));
                Self::Map(kept.map(|(key, value)| (key.clone(), value.without(names))).collect())
            }
            Self::List(items) => Self::List(items.iter().map(|item| item.without(names)).collect()),
            other => other.clone(),
        }
    }

    pub(crate) fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Self> {
        self.entries().iter().find(|(key, _)| key.text() == Some(name)).map(|(_, value)| value)
    }

    /// The value under a dotted key.
    pub(crate) fn at(&self, key: &str) -> Option<&Self> {
        key.split('.').try_fold(self, Self::get)
    }

    /// Sets the value under a dotted key.
    pub(crate) fn set(&mut self, key: &str, value: Self) {
        *key.split('.').fold(self, Self::slot) = value;
    }

    /// Whether Python takes it for true. So it does any quoted text, even "false".
    pub(crate) fn is_true(&self) -> bool {
        const FALSE: [&str; 11] =
            ["false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF", "0", "0.0"];
        match self {
            Self::Plain(text) => !self.is_null() && !FALSE.contains(&text.as_str()),
            Self::Quoted(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Map(entries) => !entries.is_empty(),
        }
    }

    /// The text under the first of `names` that has any.
    pub(crate) fn first_text(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name)?.text())
    }

    /// The place of a key or a list's index, made if need be.
    pub(super) fn slot(&mut self, name: &str) -> &mut Self {
        let index = name.parse::<usize>().ok().filter(|index| *index < self.items().len());
        if index.is_none() && !matches!(self, Self::Map(_)) {
            *self = Self::Map(Vec::new());
        }
        match (self, index) {
            (Self::List(items), Some(index)) => &mut items[index],
            (Self::Map(entries), _) => {
                let found = entries.iter().position(|(key, _)| key.text() == Some(name));
                let at = found.unwrap_or(entries.len());
                if found.is_none() {
                    let is_word = name.starts_with(char::is_alphabetic)
                        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
                    let key = if is_word { Self::Plain } else { Self::Quoted }(name.to_owned());
                    entries.push((key, Self::Plain(String::new())));
                }
                &mut entries[at].1
            }
            (other, _) => other,
        }
    }

    pub(crate) fn merge(&mut self, changes: Self) {
        match (self, changes) {
            (Self::Map(entries), Self::Map(changes)) => {
                let places: HashMap<_, _> =
                    entries.iter().enumerate().map(|(at, (key, _))| (key.identity(), at)).collect();
                for (key, value) in changes {
                    match places.get(&key.identity()) {
                        Some(at) => entries[*at].1.merge(value),
                        None => entries.push((key, value)),
                    }
                }
            }
            (this, replacement) => *this = replacement,
        }
    }

    pub(super) fn dotted_keys(&self) -> Vec<String> {
        let keys = self.entries().iter().flat_map(|(key, value)| {
            let (key, below) = (key.text().unwrap_or_default(), value.dotted_keys());
            let below: Vec<_> = below.iter().map(|rest| format!("{key}.{rest}")).collect();
            if below.is_empty() { vec![key.to_owned()] } else { below }
        });
        keys.collect()
    }

    /// Keys are the same whether or not they are quoted.
    fn identity(&self) -> Self {
        if let Self::Plain(text) = self { Self::Quoted(text.clone()) } else { self.clone() }
    }

    fn depth(&self) -> usize {
        let below = self.items().iter().chain(self.entries().iter().map(|(_, value)| value));
        below.map(|node| node.depth() + 1).max().unwrap_or(0)
    }

    fn is_block(&self) -> bool {
        !self.entries().is_empty() || !self.items().is_empty()
    }

    fn write(&self, out: &mut fmt::Formatter<'_>, indent: usize) -> fmt::Result {
        let keyed = self.entries().iter().map(|(key, value)| (Some(key), value));
        for (key, value) in keyed.chain(self.items().iter().map(|item| (None, item))) {
            write!(out, "{:indent$}", "")?;
            match key {
                Some(key) => key.write_inline(out).and_then(|()| out.write_char(':'))?,
                None => out.write_char('-')?,
            }
            if value.is_block() {
                out.write_char('\n')?;
                value.write(out, indent + 2)?;
            } else {
                out.write_char(' ')?;
                value.write_inline(out)?;
                out.write_char('\n')?;
            }
        }
        Ok(())
    }

    fn write_inline(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needs_escape = |c: char| {
            c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        };
        match self {
            Self::Plain(text) if text.is_empty() => out.write_str("null"),
            // Alone, these two are tags in YAML 1.1.
            Self::Plain(text) if !text.contains(needs_escape) && text != "=" && text != "<<" => {
                out.write_str(text)
            }
            Self::Plain(text) | Self::Quoted(text) => {
                out.write_char('"')?;
                text.chars().try_for_each(|c| match c {
                    '"' | '\\' => write!(out, "\\{c}"),
                    '\n' => out.write_str("\\n"),
                    _ if needs_escape(c) => write!(out, "\\u{:04x}", u32::from(c)),
                    _ => out.write_char(c),
                })?;
                out.write_char('"')
            }
            Self::List(_) => out.write_str("[]"),
            Self::Map(_) => out.write_str("{}"),
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_block() { self.write(out, 0) } else { self.write_inline(out).and_then(|()| writeln!(out)) }
    }
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    /// Each anchored node, with its weight.
    anchors: HashMap<usize, (Node, usize)>,
    weight: usize,
    root: Option<Node>,
    repeated_key: Option<String>,
}

/// A list or a mapping that has not ended yet. A mapping's keys and values alternate.
struct Open {
    children: Vec<Node>,
    anchor: usize,
    weight_before: usize,
}

impl Builder {
    fn read(text: &str) -> Result<Self, Problem> {
        let mut builder = Self::default();
        for event in Parser::new_from_str(text) {
            builder.take(event.map_err(|error| Problem::Syntax(error.to_string()))?.0)?;
        }
        Ok(builder)
    }

    fn take(&mut self, event: Event) -> Result<(), Problem> {
        let (node, anchor, weight_before) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_text = !matches!(style, ScalarStyle::Plain { .. })
                    || tag.is_some_and(|it| it.is_yaml_core_schema_tag("str"));
                let before = self.grow(NODE_WEIGHT + value.len())?;
                (if is_text { Node::Quoted } else { Node::Plain }(value.into_owned()), anchor_id, before)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                let weight_before = self.grow(NODE_WEIGHT)?;
                self.open.push(Open { children: Vec::new(), anchor: anchor_id, weight_before });
                return if self.open.len() > MAX_DEPTH { Err(Problem::TooLarge) } else { Ok(()) };
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open { children, anchor, weight_before }) = self.open.pop() else { return Ok(()) };
                let is_list = matches!(event, Event::SequenceEnd { .. });
                let mut seen = HashSet::new();
                let mut keys = children.iter().step_by(2).filter_map(Node::text).filter(|_| !is_list);
                if let Some(key) = keys.find(|key| !seen.insert(*key)) {
                    self.repeated_key.get_or_insert_with(|| key.to_owned());
                }
                (if is_list { Node::List(children) } else { mapping(children)? }, anchor, weight_before)
            }
            Event::Alias { anchor_id, .. } => {
                let anchored = self.anchors.get(&anchor_id).cloned();
                let (node, weight) = anchored.ok_or(Problem::Syntax("an alias refers to itself".into()))?;
                if self.open.len() + node.depth() > MAX_DEPTH {
                    return Err(Problem::TooLarge);
                }
                (node, 0, self.grow(weight)?)
            }
            _ => return Ok(()),
        };
        if anchor != 0 {
            let weight = self.weight - weight_before;
            self.grow(weight)?;
            self.anchors.insert(anchor, (node.clone(), weight));
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if self.root.is_none() => self.root = Some(node),
            None if node.is_null() => {}
            None => return Err(Problem::Syntax("it has more than one document".into())),
        }
        Ok(())
    }

    /// Returns the weight before.
    fn grow(&mut self, weight: usize) -> Result<usize, Problem> {
        self.weight += weight;
        if self.weight > MAX_WEIGHT { Err(Problem::TooLarge) } else { Ok(self.weight - weight) }
    }
}

/// Of two equal keys the later counts, and any key counts before one that `<<` brings in.
fn mapping(children: Vec<Node>) -> Result<Node, Problem> {
    let (mut inherited, mut own) = (Vec::new(), Vec::new());
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        match key {
            Node::Plain(key) if key == "<<" => {
                let sources = value.items().iter().rev().chain([&value]);
                inherited.extend(sources.flat_map(Node::entries).cloned());
            }
            Node::List(_) | Node::Map(_) => return Err(Problem::Syntax("a key is not a scalar".into())),
            key => own.push((key, value)),
        }
    }
    let (mut entries, mut places) = (Vec::new(), HashMap::new());
    for entry in inherited.into_iter().chain(own) {
        let at = *places.entry(entry.0.identity()).or_insert(entries.len());
        if at == entries.len() { entries.push(entry) } else { entries[at] = entry }
    }
    Ok(Node::Map(entries))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn scalars_keep_their_spelling_and_aliases_are_written_out() {
        let text = "base: &b {mode: off, y: '0755'}\nuse:\n  <<: *b\n  mode: 12:30\n42: [a, {k: []}]\n\
                    text: |\n  two\n  lines\nnone:\n";
        assert_eq!(
            Node::parse(text).unwrap().to_string().replace(": ~", ": null"),
            "base:\n  mode: off\n  y: \"0755\"\nuse:\n  mode: 12:30\n  y: \"0755\"\n42:\n  - a\n  -\n    k: []\n\
             text: \"two\\nlines\\n\"\nnone: null\n"
        );
    }

    #[test]
    fn aliases_and_nesting_are_bounded() {
        let wide = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
        let deep = (1..100).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1));
        for text in [wide.collect::<String>(), deep.collect()] {
            assert!(matches!(Node::parse(&format!("a0: &a0 x\n{text}")), Err(Problem::TooLarge)));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_survives_as_a_setting(text in "[a-c:#&*!|>%@`,?= \t\n\\\\\u{85}é-][a-c:#'\"\\]} \n-]{0,8}") {
            let mut config = Node::Map(Vec::new());
            *config.slot("key") = Node::from_argument(&text).unwrap();
            let read = Node::parse(&config.to_string()).unwrap();
            prop_assert!(matches!(read.get("key"), Some(Node::Plain(it) | Node::Quoted(it)) if *it == text));
        }
    }
}
