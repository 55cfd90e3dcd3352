//! Moving conversations to another profile.

use petasos::action::cleanup::{self, Plan, Reach};
use petasos::export::{check_transfer, transfer};
use petasos::store::Reader;
use petasos::{Error, ErrorKind, Result};

use super::tasks::Performer;
use crate::tui::job::{Change, Question, Task};
use crate::tui::msg::{Outcome, Report};
use crate::{format, wording};

impl Performer<'_> {
    pub(super) fn plan_move(&self, from: Reader, ids: &[String], to: Reader) -> Result<Outcome> {
        cleanup::settle(&self.writer(&from), ids, &mut |_| ())?;
        let (source, now) = (self.stoppable(&from), self.setup.clock.now());
        let plan = cleanup::plan_delete(&source, ids, Reach::Conversation, now)?;
        if let Some(spared) = plan.spared.first() {
            let name = format::quoted(&spared.conversation);
            return Err(Error::new(ErrorKind::Busy, format!("cannot move {name}")).because(&spared.why));
        }
        check_transfer(&source, &self.stoppable(&to), &plan)?;
        let messages = format::counted(plan.size.messages, "message");
        Ok(Outcome::Ask(Question {
            title: format!("Move to the profile {}?", to.home().profile()),
            text: vec![
                format!("This takes {}, with {messages}.", which(&plan)),
                wording::what_a_move_leaves(),
            ],
            yes: "move",
            task: Task::Move { from, plan: plan.into(), to }.into(),
        }))
    }

    pub(super) fn transfer(&mut self, from: Reader, plan: &Plan, to: &Reader) -> Result<Report> {
        let moved = transfer(&self.writer(&from), &self.writer(to), plan, &self.setup.clock, self.progress)?;
        let (which, profile) = (which(plan), to.home().profile());
        let verb = if moved.conversations == plan.doomed.len() as u64 { "Moved" } else { "Copied" };
        let stayed = moved.spared.first().map(|spared| {
            let name = format::quoted(&spared.conversation);
            Error::new(ErrorKind::Busy, format!("{name} also stays here")).because(&spared.why)
        });
        Ok(Report {
            stopped: moved.stopped.or(stayed),
            warnings: moved.warnings,
            change: Some(Change {
                description: format!(
                    "the removal of {which} from here. The profile {profile} keeps its copy"
                ),
                reversals: Vec::new(),
                trashed: moved.trash_id.map(|id| (from, id)).into_iter().collect(),
            }),
            ..format!("{verb} {which} to the profile {profile}.").into()
        })
    }
}

fn which(plan: &Plan) -> String {
    format::which(&plan.doomed.iter().map(|it| it.conversation.clone()).collect::<Vec<_>>())
}
