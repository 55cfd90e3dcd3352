//! `secrets`.

use std::collections::BTreeSet;

use petasos::secrets::{Finding, Found};
use petasos::service::{Source, actions, questions};
use petasos::{Error, Result};
use serde_json::json;

use crate::cli::context::Answers;
use crate::cli::{Context, Exit, output, report};
use crate::{format, text, wording};

/// A terminal shows this many places of each key.
const SHOWN: usize = 5;

#[derive(clap::Args)]
pub struct SecretsArgs {
    /// Only these keys, by the ids in the list [default: all]
    #[arg(value_name = "KEY_ID")]
    keys: Vec<String>,
    /// Replace the keys by a marker and erase their bytes, with no undo
    #[arg(long)]
    scrub: bool,
    /// With --scrub: erase even if petasos cannot tell whether the store is in use, as on NFS
    #[arg(long, requires = "scrub")]
    force: bool,
}

impl SecretsArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        if self.scrub {
            context.require_one_machine()?;
        }
        let mut answers =
            Answers::from(context.call(|call| context.sources()?.ask_each(questions::Secrets {}, call))?);
        let all = &mut answers.found;
        if let Some(unknown) = self
            .keys
            .iter()
            .find(|id| !all.iter().any(|(_, found)| found.findings.iter().any(|it| it.key == **id)))
        {
            return Err(Error::not_found(format!("there is no key with the id {unknown:?}"))
                .with_hint("`petasos secrets` lists them"));
        }
        all.iter_mut().for_each(|(_, found)| {
            found.findings.retain(|it| self.keys.is_empty() || self.keys.contains(&it.key))
        });
        let mut warnings: Vec<_> = all.iter().flat_map(|(_, found)| found.warnings.clone()).collect();
        warnings.iter().for_each(report::warn);
        let findings = all
            .iter()
            .flat_map(|(source, found)| found.findings.iter().map(|it| output::json_from(source, it)));
        let mut json = json!({ "findings": findings.collect::<Vec<_>>() });
        if !context.options.json {
            all.iter().try_for_each(|(source, found)| print(context, source, found))?;
        }
        let ids: BTreeSet<_> =
            all.iter().flat_map(|(_, found)| &found.findings).map(|it| it.key.clone()).collect();
        let keys = ids.len();
        let summary = match (keys, self.scrub) {
            (0, true) => {
                "No key was found. If an earlier scrub could not erase the old bytes, run `petasos optimize`."
                    .into()
            }
            (0, false) => {
                "No key was found. A key of an unknown format is found only if it is also in .env.".into()
            }
            (_, true) => format!("{} {}", wording::REVOKE, wording::scrub_warning(keys)),
            (_, false) => format!("{} `petasos secrets --scrub [KEY_ID...]` removes keys.", wording::REVOKE),
        };
        report::note(report::in_place(&summary));
        let mut stopped = None;
        if self.scrub {
            let is_agreed = keys > 0
                && !context.options.dry_run
                && context.confirm(&format!("Remove {} for good?", format::counted(keys as u64, "key")))?;
            let action = actions::Scrub {
                keys: Vec::from_iter(ids),
                all_profiles: context.options.all_profiles,
                force: self.force,
            };
            let total = if is_agreed { context.act(action)? } else { Default::default() };
            total.warnings.iter().for_each(report::warn);
            if is_agreed && !context.options.json {
                wording::scrub_summary(&total)
                    .iter()
                    .try_for_each(|line| output::line(text::one_line(line)))?;
            }
            (json["scrubbed"], json["copies_left"]) = (total.scrubbed.into(), total.copies_left.into());
            warnings.extend(total.warnings);
            stopped = total.stopped;
        }
        json["warnings"] = json!(warnings);
        if context.options.json {
            output::json(&json)?;
        }
        match stopped.or(warnings.pop().map(|it| it.context("the result is partial"))) {
            None => answers.exit(),
            failure => Ok(report::exit_with(failure)),
        }
    }
}

fn print(context: &Context, source: &Source, found: &Found) -> Result<()> {
    if output::terminal_width().is_none() {
        return output::raw(&found.findings.iter().map(|it| tab_separated(source, it)).collect::<String>());
    }
    let profile =
        if context.covers_several() { format!(", in {}", source.in_words()) } else { String::new() };
    for places in found.by_key() {
        let (Finding { key, kind, masked, .. }, count) =
            (&places[0], format::counted(places.len() as u64, "place"));
        let mut lines = vec![format!("{key}  {masked}  {kind}, {count}{profile}")];
        lines.extend(places.iter().take(SHOWN).map(|it| format!("  {}", wording::place_of(it))));
        lines.extend(
            (places.len() > SHOWN)
                .then(|| format!("  and {} more, which --json lists", places.len() - SHOWN)),
        );
        lines.iter().try_for_each(|line| output::line(text::one_line(line)))?;
    }
    Ok(())
}

fn tab_separated(source: &Source, it: &Finding) -> String {
    let (session, message) = (
        it.session_id.clone().unwrap_or_default(),
        it.message_id.map(|id| id.to_string()).unwrap_or_default(),
    );
    [&it.key, &it.kind, &it.masked, &session, &message, &it.within, &source.place()]
        .map(|cell| text::one_line(cell))
        .join("\t")
        + "\n"
}
