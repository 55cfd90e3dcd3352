//! The columns that need care when a row goes from one place to another. Any other is carried as it is.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It says where a message is. Each new place gives its own.
    Address,
    /// It says whether a message is replayed. A copy in a branch always is.
    Liveness,
    /// It names this very message, so it goes with a move and never with a copy.
    Identity,
    /// Hermes works it out from the other rows of the store, again wherever it is missing.
    Derived,
    /// A branch takes it over from its parent.
    Inherited,
    /// It can hold a key into `system_prompts`, which means nothing in another store.
    PromptKey,
}

const ROLES: &[(&str, &str, &[Role])] = &[
    ("messages", "id", &[Role::Address]),
    ("messages", "session_id", &[Role::Address]),
    ("messages", "active", &[Role::Liveness]),
    ("messages", "compacted", &[Role::Liveness]),
    ("messages", "platform_message_id", &[Role::Identity]),
    ("messages", "message_uid", &[Role::Identity]),
    ("messages", "absorbed_message_uids", &[Role::Identity]),
    ("messages", "display_identity", &[Role::Derived]),
    ("messages", "display_order", &[Role::Derived]),
    ("sessions", "model", &[Role::Inherited]),
    ("sessions", "cwd", &[Role::Inherited]),
    ("sessions", "git_branch", &[Role::Inherited]),
    ("sessions", "git_repo_root", &[Role::Inherited]),
    ("sessions", "profile_name", &[Role::Inherited]),
    ("sessions", "system_prompt", &[Role::Inherited]),
    ("sessions", "system_prompt_hash", &[Role::Inherited, Role::PromptKey]),
    ("sessions", "tool_names", &[Role::PromptKey]),
];

/// The columns of `table` that have any of `roles`, whether or not a given store has them.
pub(crate) fn columns_with(table: &str, roles: &[Role]) -> Vec<&'static str> {
    let has_one = |own: &[Role]| own.iter().any(|role| roles.contains(role));
    ROLES.iter().filter(|(of, _, own)| *of == table && has_one(own)).map(|(_, column, _)| *column).collect()
}
