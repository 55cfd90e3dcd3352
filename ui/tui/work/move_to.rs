//! Moving conversations to another profile or machine.

use petasos::Result;
use petasos::action::cleanup::Plan;
use petasos::service::Source;

use super::Performer;
use crate::tui::{Change, Outcome, Question, Summary, Task};
use crate::{format, wording};

impl Performer<'_> {
    pub(super) fn plan_move(&mut self, from: Source, names: Vec<String>, to: &str) -> Result<Outcome> {
        let to = self.setup.hosts.profile(to, &from, &self.call.cancel)?;
        let plan = self.service.plan_move(&from, names, &to, false, &mut self.call)?;
        let messages = format::counted(plan.size.messages, "message");
        let text =
            vec![format!("This takes {}, with {messages}.", which(&plan)), wording::what_a_move_leaves()];
        let title = format!("Move to {}?", wording::destination(&from, &to));
        Ok(Outcome::Ask(Question::new(title, text, "move", Task::Move { from, plan: plan.into(), to })))
    }

    pub(super) fn move_to(&mut self, from: Source, plan: Plan, to: &Source) -> Result<Outcome> {
        let (which, place, count) = (which(&plan), wording::destination(&from, to), plan.doomed.len() as u64);
        let moved = self.service.move_to(&from, plan, to, &mut self.call)?;
        let verb = if moved.conversations == count { "Moved" } else { "Copied" };
        let text = format!("{verb} {which} to {place}.");
        let description = format!("the removal of {which} from here. The copy in {place} stays");
        let trashed = moved.trash_id.map(|id| (from, id)).into_iter().collect();
        let change = Some(Change::removal(description, trashed));
        Ok(Summary { stopped: moved.stopped, warnings: moved.warnings, change, ..text.into() }.into())
    }
}

fn which(plan: &Plan) -> String {
    wording::which(&plan.doomed.iter().map(|it| it.conversation.clone()).collect::<Vec<_>>())
}
