//! `[maintain]` and each `[[rule]]`.

use std::num::NonZeroUsize;

use petasos::maintain::{Deed, Rule};
use petasos::{Clock, Environment, Error};

use super::document::line_at;
use super::parse::stray;
use super::{Mistake, Setting};

const ACTIONS: [(&str, Deed); 3] =
    [("keep", Deed::Keep), ("move-out", Deed::MoveOut), ("delete", Deed::Delete)];
const NAMES: [&str; 6] = ["action", "after", "source", "cron-job", "tag", "filter"];

pub fn backups(section: Setting) -> Result<Option<NonZeroUsize>, Mistake> {
    let count = |setting: Setting| {
        if setting.name != "backups" {
            return Err(stray(setting, "setting", &["backups"]));
        }
        let number = setting.value.as_integer().and_then(|number| number.as_str().parse().ok());
        number
            .map(NonZeroUsize::new)
            .ok_or_else(|| setting.mistake("`backups` must be a count", "write backups = 7, or 0 for none"))
    };
    section.section()?.into_iter().try_fold(None, |_, setting| count(setting))
}

pub fn rule(section: Setting, text: &str, environment: &Environment) -> Result<Rule, Mistake> {
    let hint = "write [[rule]] on a line of its own, with its settings below";
    let settings = section.section().map_err(|mistake| Mistake { hint: hint.into(), ..mistake })?;
    let (mut rule, mut deed) = (Rule { line: Some(line_at(text, section.at)), ..Rule::default() }, None);
    for setting in settings {
        let refused = |error: Error| {
            let hint = error.hint().unwrap_or("`petasos settings --template` has examples");
            setting.mistake(error.to_string(), hint)
        };
        let value = || {
            let value = match setting.value.as_integer() {
                Some(number) => number.to_string(),
                None => setting.text()?.trim().to_owned(),
            };
            let empty = || {
                setting.mistake(format!("`{}` is empty", setting.name), "give it a value, or leave it out")
            };
            if value.is_empty() { Err(empty()) } else { Ok(value) }
        };
        match setting.name {
            "action" => deed = Some(setting.choice(&ACTIONS)?.1),
            "source" => rule.source = Some(value()?),
            "cron-job" => rule.cron_job = Some(value()?),
            "tag" => rule.tag = Some(petasos::model::clean_tag(&value()?).map_err(refused)?),
            "after" => {
                Rule::cutoff(rule.after.insert(value()?), &Clock::system()).map(drop).map_err(refused)?
            }
            "filter" => Rule::filter_of(rule.words.insert(value()?), &Clock::system(), environment)
                .map(drop)
                .map_err(refused)?,
            _ => return Err(stray(setting, "part of a rule", &NAMES)),
        }
    }
    rule.deed = deed.ok_or_else(|| {
        section.mistake("this rule has no action", "add action = \"keep\", \"move-out\" or \"delete\"")
    })?;
    if rule.deed != Deed::Keep && rule.after.is_none() {
        return Err(section
            .mistake("a rule that removes conversations needs an age", "add one, such as after = \"14d\""));
    }
    Ok(rule)
}
