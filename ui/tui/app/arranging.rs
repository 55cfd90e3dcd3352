//! The order and the groups of the list, and the searches that have a name.

use petasos::query::{Grouping, Order};
use petasos::{Error, Result};

use super::App;
use crate::commands::View;
use crate::tui::Task;

pub const ORDERS: [(&str, Order); 4] = [
    ("activity", Order::Active),
    ("start", Order::Started),
    ("cost", Order::Cost),
    ("length", Order::Length),
];
const GROUPINGS: [(&str, Option<Grouping>); 3] =
    [("day", None), ("project", Some(Grouping::Project)), ("source", Some(Grouping::Source))];

/// The choice that `typed` begins, or with nothing typed the one after `present`.
fn choose<T: Copy + PartialEq>(choices: &[(&str, T)], typed: &str, present: T) -> Result<T> {
    let next =
        choices.iter().cycle().skip_while(|(_, it)| *it != present).nth(1).filter(|_| typed.is_empty());
    let chosen = next.or_else(|| choices.iter().find(|(name, _)| name.starts_with(&typed.to_lowercase())));
    let names = Vec::from_iter(choices.iter().map(|(name, _)| *name)).join(", ");
    chosen.map(|(_, it)| *it).ok_or_else(|| Error::usage(format!("{typed:?} is not one of {names}")))
}

impl App {
    pub(super) fn sort(&mut self, typed: &str) -> Result<()> {
        self.list.arrangement.order = choose(&ORDERS, typed, self.list.arrangement.order)?;
        self.rearrange();
        Ok(())
    }

    pub(super) fn group(&mut self, typed: &str) -> Result<()> {
        self.list.arrangement.grouping = choose(&GROUPINGS, typed, self.list.arrangement.grouping)?;
        self.rearrange();
        Ok(())
    }

    fn rearrange(&mut self) {
        if !self.view.lists_conversations() {
            self.open_view(View::Sessions);
        }
        self.restart_list(None);
    }

    pub(super) fn open_saved_view(&mut self, name: &str) -> Result<()> {
        let name = name.to_lowercase();
        let fits: Vec<_> = self.views.keys().map(String::as_str).filter(|it| it.starts_with(&name)).collect();
        let query = match fits[..] {
            [] => {
                return Err(Error::not_found(format!("there is no view {name:?}"))
                    .with_hint("type a search, and give it a name with /save-view"));
            }
            [first, _, ..] if first != name => {
                return Err(Error::usage(format!("several views begin with {name:?}"))
                    .with_hint(format!("choose one of {}", fits.join(", "))));
            }
            [first, ..] => self.views[first].clone(),
        };
        self.open_view(View::Sessions);
        self.enter_search(&query);
        Ok(())
    }

    pub(super) fn save_view(&mut self, name: &str) -> Result<()> {
        if self.list.search.is_empty() {
            let key = self.keys.in_prose(crate::commands::Command::Palette);
            return Err(Error::usage("there is no search to save")
                .with_hint(format!("type one, and then press {key} for the commands")));
        }
        self.set_view(name, Some(self.list.search.clone()))
    }

    pub(super) fn set_view(&mut self, name: &str, query: Option<String>) -> Result<()> {
        self.first_source().map(|source| self.start(Task::SetView(source, name.into(), query)))
    }
}
