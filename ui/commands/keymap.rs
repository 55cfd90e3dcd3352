//! The keys in force: those of the table of commands, as the settings file has changed them.

use crossterm::event::KeyEvent;

use super::key::Key;
use super::{BINDINGS, Command, Place, SLASH_COMMANDS};

/// Something that keys can be given to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Action {
    pub name: &'static str,
    pub command: Command,
    pub help: &'static str,
}

impl Action {
    /// All that has a key by default, and each slash command that needs no argument. A name can come twice.
    pub fn all() -> impl Iterator<Item = Self> {
        let bound = BINDINGS.iter().map(|it| Self { name: it.name, command: it.command, help: it.help });
        // `/copy` is not the key `copy`, and a command that has a key goes by that key's name.
        let is_taken = |slash: &&super::Slash| {
            BINDINGS.iter().any(|it| it.name == slash.names[0] || it.command == slash.command)
        };
        let typed = SLASH_COMMANDS.iter().filter(move |slash| !slash.needs_argument() && !is_taken(slash));
        bound.chain(typed.map(|it| Self { name: it.names[0], command: it.command, help: it.help }))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub place: Place,
    pub action: Action,
    pub keys: Vec<Key>,
    gives_way: bool,
}

impl Entry {
    /// `d ctrl-d`
    pub fn key_names(&self) -> String {
        self.keys.iter().map(Key::to_string).collect::<Vec<_>>().join(" ")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keymap(Vec<Entry>);

impl Default for Keymap {
    fn default() -> Self {
        let entries = BINDINGS.iter().zip(Action::all()).map(|(binding, action)| Entry {
            place: binding.place,
            gives_way: binding.gives_way,
            action,
            keys: binding.keys.iter().filter_map(|name| name.parse().ok()).collect(),
        });
        Self(entries.collect())
    }
}

impl Keymap {
    /// Replaces the keys that `action` has in `place`.
    pub fn bind(&mut self, place: Place, action: Action, keys: Vec<Key>) {
        for entry in self.0.iter_mut().filter(|it| it.gives_way && it.place == place) {
            entry.keys.retain(|key| !keys.contains(key));
        }
        match self.0.iter_mut().find(|it| it.place == place && it.action.command == action.command) {
            Some(entry) => (entry.keys, entry.gives_way) = (keys, false),
            None if keys.is_empty() => {}
            None => self.0.push(Entry { place, action, keys, gives_way: false }),
        }
    }

    pub fn entries(&self, place: Place) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(move |entry| entry.place == place)
    }

    /// The entries that differ from the default.
    pub fn changes(&self) -> impl Iterator<Item = &Entry> {
        let usual = Self::default();
        self.0.iter().filter(|entry| !entry.gives_way).filter(move |entry| {
            !usual
                .0
                .iter()
                .any(|it| (it.place, it.action, &it.keys) == (entry.place, entry.action, &entry.keys))
        })
    }

    /// The command that a key gives in `place`. Shift counts only where it is bound.
    pub fn command(&self, event: KeyEvent, place: Place) -> Option<Command> {
        let key = Key::from(event);
        self.exactly(key, place).or_else(|| self.exactly(key.unshifted(), place))
    }

    fn exactly(&self, key: Key, place: Place) -> Option<Command> {
        self.in_force(place).find(|entry| entry.keys.contains(&key)).map(|entry| entry.action.command)
    }

    fn in_force(&self, place: Place) -> impl Iterator<Item = &Entry> {
        self.entries(place).chain(self.entries(Place::Anywhere))
    }

    /// The key to advertise for `command` in `place`. One that works everywhere is the easier to learn.
    pub fn key(&self, command: Command, place: Place) -> Option<Key> {
        self.first_key(self.entries(Place::Anywhere).chain(self.entries(place)), command, place)
    }

    /// Like [`Self::key`], but the transcript's own letter comes first.
    pub fn letter(&self, command: Command) -> Option<Key> {
        self.first_key(self.in_force(Place::Transcript), command, Place::Transcript)
    }

    fn first_key<'a>(
        &self,
        entries: impl Iterator<Item = &'a Entry>,
        command: Command,
        place: Place,
    ) -> Option<Key> {
        let mut keys = entries.flat_map(|entry| &entry.keys).copied();
        keys.find(|key| self.exactly(*key, place) == Some(command))
    }

    /// The key of a command, for a sentence.
    pub fn in_prose(&self, command: Command) -> String {
        self.key(command, Place::Anywhere).map_or("a key that is not set".to_owned(), Key::in_prose)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_keys_are_spelled_as_they_are_shown_and_do_not_clash() {
        let keymap = Keymap::default();
        for (binding, entry) in BINDINGS.iter().zip(&keymap.0) {
            assert_eq!(entry.key_names(), binding.keys.join(" "));
            assert!(entry.keys.iter().all(|key| keymap.exactly(*key, entry.place) == Some(binding.command)));
        }
    }

    #[test]
    fn a_name_stands_for_one_command_and_a_command_has_one_name() {
        for one in Action::all() {
            assert!(
                Action::all().all(|other| (one.name == other.name) == (one.command == other.command)),
                "{one:?}"
            );
        }
    }
}
