//! The palette: the commands that fit a line that starts with `/`, and what could follow one.

use frizbee::{Config, Matcher};
use petasos::export::Format;
use petasos::query::contents::Landmark;

use super::{App, Mode};
use crate::commands::{Command, Completes, SLASH_COMMANDS, Slash};
use crate::hosts::LOCAL;
use crate::tui::{Pace, Read};
use crate::wording;

pub struct Choice {
    pub label: String,
    pub detail: String,
    /// The whole line that taking this choice gives.
    pub line: String,
    /// Enter would only fill the line in, since more must be typed.
    pub incomplete: bool,
}

#[derive(Clone, Copy)]
pub enum Offer {
    Commands,
    /// What could follow this command, whose name is complete.
    Arguments(&'static Slash),
    /// What could follow a filter word such as `source:` in a search.
    FilterValues,
}

impl Offer {
    pub fn is_filter_values(self) -> bool {
        matches!(self, Self::FilterValues)
    }
}

pub struct Palette {
    pub offer: Offer,
    pub choices: Vec<Choice>,
    /// An argument starts with none, so that Enter takes the text as it was typed.
    pub selected: Option<usize>,
}

impl Palette {
    pub fn offers(&self, command: Command) -> bool {
        matches!(self.offer, Offer::Arguments(slash) if slash.command == command)
    }

    pub fn move_by(&mut self, step: isize) {
        let count = self.choices.len() as isize;
        let from = self.selected.map_or(if step > 0 { -1 } else { 0 }, |selected| selected as isize);
        self.selected = (count > 0).then(|| (from + step).rem_euclid(count) as usize);
    }

    /// The only conversation that fits the words typed, unless they are a row number.
    pub fn sole_match(&self, line: &str) -> Option<&Choice> {
        let (slash, typed) = parse(line)?;
        let [only] = self.choices.as_slice() else { return None };
        let fits = !typed.is_empty() && only.label.to_lowercase().contains(&typed.to_lowercase());
        (matches!(slash.command, Command::Resume | Command::Diff) && fits && typed.parse::<usize>().is_err())
            .then_some(only)
    }

    pub fn chosen(&self) -> Option<&Choice> {
        self.choices.get(self.selected?)
    }
}

/// Splits `/title Kiln notes` into its command and its argument.
pub fn parse(line: &str) -> Option<(&'static Slash, &str)> {
    let line = line.strip_prefix('/')?;
    let (name, argument) = line.split_once(' ').unwrap_or((line, ""));
    Some((Slash::named(name)?, argument.trim()))
}

/// The command that a word was probably meant to be.
pub fn command_meant(typed: &str) -> Option<&'static Slash> {
    let slips = |slash: &Slash| {
        slash.names.iter().map(|name| strsim::osa_distance(&typed.to_lowercase(), name)).min()
    };
    SLASH_COMMANDS
        .iter()
        .min_by_key(|slash| slips(slash))
        .filter(|slash| slips(slash) <= Some(typed.len().div_ceil(4)))
}

/// The commands whose names fit `typed`, the best first.
fn commands_like(typed: &str) -> Vec<&'static Slash> {
    let names: Vec<_> =
        SLASH_COMMANDS.iter().flat_map(|slash| slash.names.iter().map(move |name| (*name, slash))).collect();
    let typed = typed.to_lowercase();
    let mut matcher = Matcher::new(typed.as_str(), &Config::default().max_typos(Some(0)));
    let mut matches = matcher.match_list(&names.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    matches.sort_by_key(|it| (!it.exact, std::cmp::Reverse(it.score), it.index));
    let mut commands = Vec::<&Slash>::new();
    for (_, slash) in matches.iter().map(|it| names[it.index as usize]) {
        if !commands.iter().any(|known| known.command == slash.command) {
            commands.push(slash);
        }
    }
    commands
}

impl App {
    /// Opens, changes or closes the palette to suit the line.
    pub(super) fn update_palette(&mut self) {
        let line = self.prompt.text().to_owned();
        let unless_empty = |offer, choices: Vec<_>, selected| {
            (!choices.is_empty()).then_some(Palette { offer, choices, selected })
        };
        let ends_in_filter = line.rsplit(' ').next().is_some_and(|word| word.contains(':'));
        self.palette = match line.strip_prefix('/') {
            _ if self.prompt.mode == Mode::Find => None,
            Some(name) if !name.contains(' ') => {
                let choices = commands_like(name).into_iter().map(command_choice).collect();
                unless_empty(Offer::Commands, choices, Some(0))
            }
            Some(_) => parse(&line).map(|(slash, typed)| self.arguments(slash, typed)),
            None if self.prompt.mode == Mode::Search && ends_in_filter => {
                unless_empty(Offer::FilterValues, self.filter_choices(), None)
            }
            None => None,
        };
    }

    /// The ways to finish the line's last word as a filter word.
    fn filter_choices(&self) -> Vec<Choice> {
        let (line, fixed) = (self.prompt.text(), Default::default());
        let choices =
            self.vocabulary.as_ref().unwrap_or(&fixed).complete(line).into_iter().map(|completion| {
                let mut whole = line.to_owned();
                whole.replace_range(completion.replaces, &completion.text);
                let detail = completion.help.to_owned();
                Choice { label: completion.text, detail, line: whole, incomplete: true }
            });
        choices.filter(|choice| choice.line != line).collect()
    }

    /// The filter word that Right would finish. A palette for each `s` typed would be in the way.
    pub fn filter_word(&self) -> Option<Choice> {
        let line = self.prompt.text();
        let at_end = self.prompt.editor.cursor().1 == line.chars().count();
        let begun = line.rsplit(' ').next().is_some_and(|word| word.len() > 1);
        let wanted =
            at_end && begun && self.palette.is_none() && self.prompt.mode == Mode::Search && self.is_typing();
        wanted.then(|| self.filter_choices().into_iter().next()).flatten()
    }

    fn arguments(&mut self, slash: &'static Slash, typed: &str) -> Palette {
        let offer = |value: &str, detail: &str| argument_choice(slash, value, value, detail);
        let target = || self.targets().ok()?.pop();
        let or_clear = |text: Option<String>, present, none| {
            text.iter().flat_map(|text| [offer(text, present), offer("--clear", none)]).collect()
        };
        let mut choices: Vec<_> = match slash.completes {
            Completes::Nothing => Vec::new(),
            Completes::Formats => Format::ALL.iter().map(|format| offer(format.name(), "")).collect(),
            Completes::FilterWords => {
                let choices = self.filter_choices();
                return Palette { offer: Offer::Arguments(slash), choices, selected: None };
            }
            Completes::OwnTitle => {
                or_clear(target().and_then(|it| it.row.title), "the present title", "no title")
            }
            Completes::OwnNote => {
                or_clear(target().and_then(|it| it.row.note), "the present note", "no note")
            }
            Completes::Words(words) => words.iter().map(|word| offer(word, "")).collect(),
            Completes::Views => self.views.iter().map(|(name, query)| offer(name, query)).collect(),
            Completes::Landmarks => return self.landmarks(slash, typed),
            Completes::Profiles => {
                let names = self.places.profile_names().into_iter().map(|name| offer(&name, ""));
                names.chain([offer("all", "every profile at once")]).collect()
            }
            Completes::Hosts => {
                let names = self.places.host_names().into_iter().flatten().map(|name| offer(&name, ""));
                names.chain([offer("all", "every machine at once"), offer(LOCAL, "this machine")]).collect()
            }
            Completes::OtherProfiles => {
                let (own, profiles) = (target().map(|it| it.source), self.places.every_profile());
                let host = own.as_ref().and_then(|it| it.host.as_deref());
                let beside = profiles.iter().filter(|it| {
                    it.host.as_deref() == host && own.as_ref().is_none_or(|own| own.id != it.id)
                });
                let machines = self.places.host_names().into_iter().flatten().chain([LOCAL.into()]);
                let others = machines.filter(|name| name != host.unwrap_or(LOCAL));
                let others = others.map(|name| offer(&format!("{name}:"), "another machine"));
                beside.map(|it| offer(&it.name, "")).chain(others).collect()
            }
            Completes::Conversations => {
                self.ask(Read::Complete(self.sources.clone(), typed.to_owned()), Pace::Now);
                Vec::new()
            }
        };
        choices.retain(|choice| choice.label.to_lowercase().contains(&typed.to_lowercase()));
        Palette { offer: Offer::Arguments(slash), choices, selected: None }
    }

    fn landmarks(&self, slash: &'static Slash, typed: &str) -> Palette {
        let choices = self
            .reading
            .iter()
            .flat_map(|reading| reading.landmarks().iter().map(|it| (reading.row(), it)))
            .map(|(row, (id, landmark))| {
                let (label, detail) = match landmark {
                    Landmark::Prompt(line) => (format!("› {line}"), "prompt".to_owned()),
                    Landmark::Use(what) => {
                        let (subject, outcome) = wording::tool_use(what);
                        (format!("  {}", wording::short_path(row, subject)), outcome)
                    }
                };
                argument_choice(slash, &label, &format!("#{id}"), &detail)
            });
        let typed = typed.to_lowercase();
        let choices: Vec<_> = choices
            .filter(|it| it.label.to_lowercase().contains(&typed) || it.detail.starts_with(&typed))
            .collect();
        Palette { offer: Offer::Arguments(slash), selected: (!choices.is_empty()).then_some(0), choices }
    }

    pub(super) fn offer_conversations(&mut self, rows: &[petasos::model::Conversation]) {
        let Some(Palette { offer: Offer::Arguments(slash), choices, selected }) = &mut self.palette else {
            return;
        };
        if slash.completes == Completes::Conversations {
            // A title can lead on to a numbered successor, or read as a row number. An id cannot.
            *choices = rows.iter().map(|row| argument_choice(slash, row.label(), &row.id, &row.id)).collect();
            *selected = selected.filter(|selected| *selected < choices.len());
        }
    }

    /// Whether the rows show the numbers that `/resume N` takes.
    pub fn numbers_rows(&self) -> bool {
        self.view.lists_conversations()
            && parse(self.prompt.text()).is_some_and(|(slash, _)| slash.command == Command::Resume)
    }
}

fn command_choice(slash: &'static Slash) -> Choice {
    let space = if slash.argument.is_empty() { "" } else { " " };
    let line = format!("/{}{space}", slash.names[0]);
    Choice { label: slash.usage(), detail: slash.description(), line, incomplete: slash.needs_argument() }
}

fn argument_choice(slash: &Slash, label: &str, value: &str, detail: &str) -> Choice {
    let line = format!("/{} {value}", slash.names[0]);
    Choice { label: label.to_owned(), detail: detail.to_owned(), line, incomplete: false }
}
