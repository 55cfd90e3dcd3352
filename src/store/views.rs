//! `.petasos/views.json`: the searches that the user has named.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::tags::{Tags, read_file};
use crate::{Error, Home, Result, WaitPolicy, versioned};

const VERSION: u32 = 1;
const MOST_CHARACTERS: usize = 50;

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    #[serde(default)]
    views: BTreeMap<String, String>,
}

/// Each name with its query.
pub(crate) fn read(home: &Home) -> Result<BTreeMap<String, String>> {
    Ok(read_file(&home.own_path("views.json"), VERSION)?.map(|file: File| file.views).unwrap_or_default())
}

/// With no query, the view is removed. Gives the query that the name had.
pub(crate) fn set(
    home: &Home,
    policy: &WaitPolicy,
    name: &str,
    query: Option<&str>,
) -> Result<Option<String>> {
    let name = name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    if name.is_empty() || name.contains(char::is_control) || name.chars().count() > MOST_CHARACTERS {
        return Err(Error::usage(format!("a view needs a name of 1 to {MOST_CHARACTERS} characters")));
    } else if query.is_some_and(|query| query.trim().is_empty()) {
        return Err(Error::usage("there is no search to save")
            .with_hint("give words to find, or filter words such as is:failed"));
    }
    let _lock = Tags::lock(home, policy)?;
    let mut views = read(home)?;
    let former = match query {
        Some(query) => views.insert(name, query.trim().to_owned()),
        None => {
            Some(views.remove(&name).ok_or_else(|| Error::not_found(format!("there is no view {name:?}")))?)
        }
    };
    versioned::write(&home.own_path("views.json"), &File { version: VERSION, views }).map(|()| former)
}
