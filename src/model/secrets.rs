//! Recognising keys in text.
