//! Hermes' `config.yaml` and `.env`, and the changes that last for one run. Only `edit` writes to a file.

mod dotenv;
pub(crate) mod edit;
mod overrides;
mod yaml;

use std::path::{Path, PathBuf};

use crate::text_file::Decoded;
use crate::{Environment, Error, ErrorKind, Result, text_file};

pub(crate) use dotenv::Variables;
pub use overrides::Overrides;
pub(crate) use yaml::Node;

pub(crate) const FILE_NAME: &str = "config.yaml";

/// The folder of an administrator's `config.yaml` and `.env`, which win over the user's.
pub(crate) fn managed_folder(environment: &Environment) -> PathBuf {
    environment.get("HERMES_MANAGED_DIR").map_or_else(|| "/etc/hermes".into(), |it| environment.absolute(it))
}

/// The settings in the `config.yaml` of `folder`. There are none if there is no such file.
pub(crate) fn read(folder: &Path) -> Result<Node> {
    Ok(read_yaml(&folder.join(FILE_NAME), ErrorKind::Unsupported)?.unwrap_or_default())
}

/// An administrator's settings. Like Hermes, it passes over a file that cannot be read.
pub(crate) fn read_managed(environment: &Environment) -> Node {
    read(&managed_folder(environment)).unwrap_or_default()
}

/// Like [`read`], but fails for a file that has a key twice. Hermes 0.22 refuses such a file, and quietly goes
/// on with the settings that it had before.
pub(crate) fn read_strictly(folder: &Path) -> Result<Node> {
    let path = folder.join(FILE_NAME);
    match read_with_repeated_key(&path, ErrorKind::Unsupported)? {
        Some((_, Some(key))) => Err(Error::unsupported(format!("cannot use {}", path.display()))
            .because(format!(
                "it has the key `{key}` twice, so Hermes 0.22 ignores the file and uses earlier settings"
            ))
            .with_hint("remove one of the two")),
        found => Ok(found.unwrap_or_default().0),
    }
}

/// The model that these settings choose.
pub(crate) fn model_in(config: &Node, variables: &Variables) -> Option<String> {
    let model = config.get("model")?;
    Some(variables.expand(model.text().or_else(|| model.first_text(&["default", "model"]))?))
}

/// The mapping in a YAML file, or `None` if there is no such file.
fn read_yaml(path: &Path, kind: ErrorKind) -> Result<Option<Node>> {
    Ok(read_with_repeated_key(path, kind)?.map(|(node, _)| node))
}

fn read_with_repeated_key(path: &Path, kind: ErrorKind) -> Result<Option<(Node, Option<String>)>> {
    let Some(Decoded { text, is_lossy }) = text_file::read(path)? else { return Ok(None) };
    let (node, repeated_key) = parse_file(&text, path, kind)?;
    // In a comment such bytes do no harm. In a value, Hermes would get a garbled one.
    if is_lossy && node.to_string().contains(char::REPLACEMENT_CHARACTER) {
        return Err(Error::new(kind, format!("cannot use {}", path.display()))
            .because("a value in it is not UTF-8")
            .with_hint("save the file as UTF-8"));
    }
    Ok(Some((node, repeated_key)))
}

fn parse_file(text: &str, path: &Path, kind: ErrorKind) -> Result<(Node, Option<String>)> {
    let refusal =
        |kind| Error::new(kind, format!("cannot use {}", path.display())).with_hint("correct that file");
    match Node::parse_with_repeated_key(text) {
        Ok(map @ (Node::Map(_), _)) => Ok(map),
        Ok((nothing, _)) if nothing.is_null() => Ok(Default::default()),
        Ok(_) => Err(refusal(kind).because("it is not a mapping of keys to values")),
        Err(problem @ yaml::Problem::TooLarge) => Err(refusal(ErrorKind::TooLarge).because(problem)),
        Err(problem) => Err(refusal(kind).because(problem)),
    }
}
