//! What a tool call did, read from its arguments and its result. Both are mostly JSON around one long text.
//!
//! The names of Claude Code's and Codex's tools are here too, since their conversations can be imported.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{ToolCall, content};

/// The arguments that say the most about a call, in that order.
pub(crate) const TELLING_ARGUMENTS: [&str; 10] =
    ["command", "cmd", "query", "pattern", "path", "file_path", "url", "goal", "code", "input"];
/// The fields that are a result's whole point.
pub(crate) const MAIN_RESULTS: [&str; 4] = ["output", "content", "result", "diff"];

const RUNNERS: [&str; 6] = ["terminal", "Bash", "shell", "shell_command", "exec_command", "local_shell"];
const READERS: [&str; 2] = ["read_file", "Read"];
const EDITORS: [&str; 6] = ["write_file", "patch", "Write", "Edit", "MultiEdit", "apply_patch"];
/// How a patch of several files names each.
const PATCH_HEADS: [&str; 5] = ["Update File:", "Add File:", "Delete File:", "Move File:", "Move to:"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FileAction {
    Read,
    Edited,
}

fn fields(json: &str) -> Option<Map<String, Value>> {
    match json.trim_start().starts_with('{').then(|| content::parse_json(json))?? {
        Value::Object(fields) => Some(fields),
        _ => None,
    }
}

fn first_text<'a>(fields: &'a Map<String, Value>, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| fields.get(*name)?.as_str())
}

#[doc(hidden)]
impl ToolCall {
    /// Its arguments in a few words.
    pub fn gist(&self) -> String {
        let paths = || self.files().map(|(_, paths)| paths.join(", "));
        let gist = self.command().or_else(paths).unwrap_or_else(|| match fields(&self.arguments) {
            Some(fields) => first_text(&fields, &TELLING_ARGUMENTS)
                .or_else(|| fields.values().find_map(Value::as_str))
                .unwrap_or_default()
                .to_owned(),
            None => self.arguments.clone(),
        });
        gist.split_whitespace().take(60).collect::<Vec<_>>().join(" ")
    }

    /// Its arguments in full, one to a line.
    pub fn listed_arguments(&self) -> String {
        fields(&self.arguments).map_or_else(|| self.arguments.clone(), |fields| listed(&fields))
    }

    /// The command line, if it runs one.
    pub fn command(&self) -> Option<String> {
        let fields = RUNNERS.contains(&self.name.as_str()).then(|| fields(&self.arguments))??;
        match fields.get("command").or(fields.get("cmd"))? {
            Value::String(line) => Some(line.clone()),
            Value::Array(words) => match words.iter().filter_map(Value::as_str).collect::<Vec<_>>()[..] {
                [_, "-c" | "-lc", line] => Some(line.to_owned()),
                ref words => Some(shell_words::join(words)),
            },
            _ => None,
        }
    }

    /// The files that it reads or changes, as the model named them.
    pub(crate) fn files(&self) -> Option<(FileAction, Vec<String>)> {
        let action = match self.name.as_str() {
            name if READERS.contains(&name) => FileAction::Read,
            name if EDITORS.contains(&name) => FileAction::Edited,
            _ => return None,
        };
        let fields = fields(&self.arguments)?;
        let lines = first_text(&fields, &["patch", "input"]).unwrap_or_default().lines();
        let named = lines.filter_map(|line| {
            let line = line.strip_prefix("***")?.trim_start();
            PATCH_HEADS.iter().find_map(|head| line.strip_prefix(head))
        });
        let mut paths: Vec<_> =
            named.flat_map(|it| it.split(" -> ")).map(|it| it.trim().to_owned()).collect();
        if paths.is_empty() {
            paths.extend(first_text(&fields, &["path", "file_path"]).map(Into::into));
        }
        (!paths.is_empty()).then_some((action, paths))
    }

    /// The change that it asks for, as a diff. It serves where the result has none.
    pub fn requested_diff(&self) -> Option<String> {
        let fields = EDITORS.contains(&self.name.as_str()).then(|| fields(&self.arguments))??;
        if let Some(patch) = first_text(&fields, &["patch", "input"]) {
            return Some(patch.to_owned());
        }
        let signed = |name, sign| {
            Some(
                first_text(&fields, &[name])?
                    .lines()
                    .map(|line| format!("{sign}{line}\n"))
                    .collect::<String>(),
            )
        };
        Some(signed("old_string", '-')? + &signed("new_string", '+')?)
    }
}

/// A tool's result, taken apart.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ToolResult {
    /// Its main text, and then its other fields. The diff is not in it.
    pub text: String,
    pub diff: Option<String>,
    /// How it says that it failed.
    pub failure: Option<String>,
    pub exit_code: Option<i64>,
    /// The files that it changed, as Hermes resolved them.
    pub(crate) changed: Vec<String>,
}

impl ToolResult {
    pub fn of(stored: &str) -> Self {
        // Hermes appends warnings and hints to the JSON, after an empty line.
        let parsed = fields(stored).map(|fields| (fields, "")).or_else(|| {
            let (json, appended) = stored.split_once("\n\n")?;
            Some((fields(json)?, appended))
        });
        let Some((mut fields, appended)) = parsed else {
            return Self { text: stored.to_owned(), ..Self::default() };
        };
        let exit_code = fields.get("exit_code").and_then(Value::as_i64);
        fields.retain(|name, value| !(value.is_null() || name == "exit_code" && *value == 0));
        let has_error = fields.get("error").is_some_and(|it| it != "")
            || fields.get("success").is_some_and(|it| it == false);
        let failure =
            fields.get("exit_code").map(|code| format!("exit {code}")).or(has_error.then(|| "failed".into()));
        let changed = fields.get("files_modified").and_then(Value::as_array).into_iter().flatten();
        let changed = changed.filter_map(|path| Some(path.as_str()?.to_owned())).collect();
        let mut take = |name: &str| {
            let text = fields.get(name)?.as_str()?.trim_end().to_owned();
            fields.shift_remove(name).map(|_| text)
        };
        let (diff, main) = (take("diff"), MAIN_RESULTS.into_iter().find_map(take).unwrap_or_default());
        let text = format!("{main}\n{}\n\n{appended}", listed(&fields)).trim_matches('\n').to_owned();
        Self { text, diff, failure, exit_code, changed }
    }
}

fn listed(fields: &Map<String, Value>) -> String {
    let lines = fields.iter().map(|(name, value)| match value {
        Value::String(text) if text.contains('\n') => format!("{name}:\n{}", text.trim_end()),
        Value::String(text) => format!("{name}: {text}"),
        other => format!("{name}: {other:#}"),
    });
    lines.collect::<Vec<_>>().join("\n")
}
