//! The code blocks and commands in a message, as they are to be pasted.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Copyable {
    /// With no fence and no prompt.
    pub text: String,
    pub language: String,
    /// Where it starts in its message. `None` for the command of a tool call.
    pub at: Option<usize>,
}

/// Those of `code_blocks`, and the code spans that could be a command or fill their line.
pub(super) fn copyables(markdown: &str) -> Vec<Copyable> {
    let spans = Parser::new(markdown).into_offset_iter().filter_map(|(event, bytes)| {
        let Event::Code(code) = event else { return None };
        let is_alone = markdown[..bytes.start].rsplit('\n').next() == Some("")
            && markdown[bytes.end..].lines().next().is_none_or(str::is_empty);
        (is_alone || code.contains(' ')).then(|| Copyable {
            text: without_prompts(&code, ""),
            language: String::new(),
            at: Some(bytes.start),
        })
    });
    let mut all: Vec<_> = code_blocks(markdown).into_iter().chain(spans).collect();
    all.sort_by_key(|it| it.at);
    all
}

pub fn code_blocks(markdown: &str) -> Vec<Copyable> {
    let (mut blocks, mut open) = (Vec::new(), None::<Copyable>);
    for (event, bytes) in Parser::new(markdown).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(kind)), _) => {
                open =
                    Some(Copyable { text: String::new(), language: language(&kind), at: Some(bytes.start) })
            }
            (Event::Text(code), Some(block)) => block.text.push_str(&code),
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks.retain(|block| !block.text.trim().is_empty());
    blocks.into_iter().map(|it| Copyable { text: without_prompts(&it.text, &it.language), ..it }).collect()
}

pub(super) fn language(kind: &CodeBlockKind) -> String {
    let info = if let CodeBlockKind::Fenced(info) = kind { info.as_ref() } else { "" };
    info.split([' ', ',', ':']).next().unwrap_or_default().to_lowercase()
}

/// Of a shell's or Python's session, only what was typed.
pub(super) fn without_prompts(code: &str, language: &str) -> String {
    let code = code.trim_end_matches('\n');
    let (prompt, further) = match language {
        "" | "sh" | "bash" | "zsh" | "shell" | "console" | "shell-session" | "text"
            if code.starts_with("$ ") =>
        {
            ("$ ", "> ")
        }
        _ if code.starts_with(">>> ") => (">>> ", "... "),
        _ => return code.to_owned(),
    };
    let (mut typed, mut here_document) = (Vec::<&str>::new(), None);
    let (mut follows_typed, mut open_quote) = (false, None);
    for line in code.lines() {
        let goes_on = here_document.is_some()
            || follows_typed && (line.starts_with(further) || open_quote.is_some())
            || follows_typed
                && typed.last().is_some_and(|it| it.ends_with(['\\', '|']) || it.ends_with("&&"));
        let own = match line.strip_prefix(prompt) {
            _ if goes_on => Some(line.strip_prefix(further).unwrap_or(line)),
            own => own,
        };
        if let Some(line) = own.filter(|_| here_document.is_none() && prompt == "$ ") {
            open_quote = quote_left_open(line, open_quote);
        }
        here_document = match (here_document, own) {
            (Some(end), Some(line)) => (line != end).then_some(end),
            (_, own) => own.filter(|_| prompt == "$ ").and_then(here_document_end),
        };
        follows_typed = own.is_some();
        typed.extend(own);
    }
    typed.join("\n")
}

fn quote_left_open(line: &str, mut open: Option<char>) -> Option<char> {
    let (mut characters, mut previous) = (line.chars(), ' ');
    while let Some(c) = characters.next() {
        match (c, open) {
            ('\\', None | Some('"')) => drop(characters.next()),
            ('#', None) if previous == ' ' => break,
            ('"' | '\'', None) => open = Some(c),
            _ if Some(c) == open => open = None,
            _ => {}
        }
        previous = c;
    }
    open
}

fn here_document_end(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("<<").filter(|(before, _)| !before.contains("(("))?;
    let word = rest.trim_start_matches(['-', ' ']).split([' ', '>', '|', ';', '&', ')']).next()?;
    Some(word.trim_matches(['\'', '"'])).filter(|word| word.starts_with(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use super::copyables;

    #[test]
    fn only_what_is_to_be_run_is_copied() {
        let reply = "Run `git gc --prune` on `main`:\n\n1. Then:\n   ```console\n   $ make \\\n       all\n   built\n   $ cat <<'E'\n   $ x\n   E\n   done\n   ```\n\n```make\na:\n\tcc $<\n```";
        let texts: Vec<_> = copyables(reply).into_iter().map(|it| it.text).collect();
        assert_eq!(texts, ["git gc --prune", "make \\\n    all\ncat <<'E'\n$ x\nE", "a:\n\tcc $<"]);
        for (session, typed) in [
            ("$ for f in *; do\n> gzip $f\n> done\nok", "for f in *; do\ngzip $f\ndone"),
            ("$ git commit -m \"one\ntwo\" # it's\n1 file", "git commit -m \"one\ntwo\" # it's"),
            ("$ echo $((1<<n))\n4\n$ cat <<E>f\nE\nok", "echo $((1<<n))\ncat <<E>f\nE"),
        ] {
            assert_eq!(super::without_prompts(session, ""), typed);
        }
    }
}
