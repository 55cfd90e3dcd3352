//! Use and cost over time.
