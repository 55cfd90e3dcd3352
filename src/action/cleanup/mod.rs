//! Delete, prune and undo.
