//! The commands that only look.

mod cells;
mod homes;
mod order;
mod output;
mod scale;
mod states;
