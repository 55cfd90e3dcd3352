//! `/keep`, `/restore` of a kept conversation, and `/maintain`.

use petasos::Result;
use petasos::action::kept::{Kept, Which};
use petasos::maintain::{Applied, Rules};
use petasos::service::{BySource, Source, Sources, actions, questions};

use super::Performer;
use crate::settings::Settings;
use crate::tui::{Outcome, Question, Summary, Task};
use crate::wording;

impl Performer<'_> {
    pub(super) fn keep(&mut self, choices: BySource<Which>) -> Result<Outcome> {
        let each = choices.into_iter().map(|(source, which)| (source, actions::Keep { which }));
        let all = self.service.act_in_turn(each, |it| it.stopped.clone(), &mut self.call)?;
        let done: Kept = all.done.into_iter().map(|(_, done)| done).sum();
        let text = wording::kept(&done, false);
        Ok(Summary { stopped: all.stopped, warnings: done.warnings, ..text.into() }.into())
    }

    pub(super) fn pull(&mut self, choices: BySource<Which>) -> Result<Outcome> {
        let (here, mut all, mut failures) = (self.setup.catalog.live(), Vec::new(), Vec::new());
        for (source, which) in choices {
            let done = self.service.pull(&source, which, &here, false, &mut self.call);
            match done.map_err(|error| error.context(format!("cannot pull from {}", source.place()))) {
                Ok(done) => all.push(done),
                Err(error) => failures.push(error),
            }
        }
        if let Some(error) = failures.pop_if(|_| all.is_empty()) {
            return Err(error);
        }
        let done: Kept = all.into_iter().sum();
        let (text, stopped) = (wording::kept(&done, false), done.stopped.or_else(|| failures.pop()));
        Ok(Summary { stopped, warnings: [done.warnings, failures].concat(), ..text.into() }.into())
    }

    pub(super) fn restore_kept(&mut self, ids: BySource<Vec<String>>) -> Result<Outcome> {
        let each = ids.into_iter().map(|(source, ids)| (source, actions::RestoreKept { ids }));
        let all = self.service.act_in_turn(each, |(_, done)| done.stopped.clone(), &mut self.call)?;
        let done: Vec<_> = all.done.into_iter().map(|(_, (_, done))| done).collect();
        let warnings = done.iter().flat_map(|it| it.warnings.clone()).collect();
        Ok(Summary { stopped: all.stopped, warnings, ..wording::restored_from_kept(&done).into() }.into())
    }

    /// The rules are read again, since the browser goes on without settings that have a mistake.
    pub(super) fn plan_maintain(&mut self, sources: Sources) -> Result<Outcome> {
        let rules = Settings::load(&self.setup.environment).map_err(|mut mistakes| mistakes.remove(0))?.rules;
        let action = actions::Maintain { rules: rules.clone() };
        let text = each_rule(&sources, true, |source| {
            self.ask(source, questions::PreviewMaintain { action: action.clone() })
        })?;
        Ok(Outcome::Ask(Question::new("Apply the rules?", text, "apply", Task::Maintain(sources, rules))))
    }

    pub(super) fn maintain(&mut self, sources: &Sources, rules: &Rules) -> Result<Outcome> {
        let text =
            each_rule(sources, false, |source| self.act(source, actions::Maintain { rules: rules.clone() }))?;
        Ok(Outcome::Tell("What the rules did", text))
    }
}

fn each_rule(
    sources: &Sources,
    is_preview: bool,
    mut apply: impl FnMut(&Source) -> Result<Vec<Applied>>,
) -> Result<Vec<String>> {
    let mut text = Vec::new();
    for source in sources.iter() {
        let applied = apply(source)?;
        let heading = (sources.len() > 1).then(|| format!("In the profile {}:", source.name));
        let lines = heading.into_iter().chain(applied.iter().map(|it| wording::applied(it, is_preview)));
        text.push(lines.collect::<Vec<_>>().join("\n"));
        text.extend(
            applied.iter().flat_map(|it| it.error.iter().chain(&it.warnings)).map(wording::sentences),
        );
    }
    Ok(text)
}
