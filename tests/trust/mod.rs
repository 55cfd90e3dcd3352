//! What a user must be able to trust: limits, a hostile machine, and input of any shape.
