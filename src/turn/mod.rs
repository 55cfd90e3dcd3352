//! Running a model turn.
