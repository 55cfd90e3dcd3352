//! The settings file, the completions, and the manual against the real program.
