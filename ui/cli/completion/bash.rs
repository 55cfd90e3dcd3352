//! Quoting for bash, which puts a completion on the line exactly as it is given.

/// `text` as it must be typed after `open_quote`.
pub fn replacement(text: &str, open_quote: Option<char>) -> String {
    let mut typed = String::new();
    for c in text.chars() {
        match (open_quote, c) {
            (Some('\''), '\'') => typed += r"'\''",
            // History expansion works inside double quotes, where a backslash would stay.
            (Some('"'), '!') => typed += r#""\!""#,
            (Some('"'), '"' | '\\' | '$' | '`') => typed.extend(['\\', c]),
            (None, _) if c.is_ascii() && !c.is_ascii_alphanumeric() && !"-_.,/+%".contains(c) => {
                typed.extend(['\\', c])
            }
            _ => typed.push(c),
        }
    }
    // Readline takes a quote at the start for the one that is open, and one at the end for the closing one.
    if let Some(quote) = open_quote {
        if typed.ends_with(quote) {
            typed.push(quote);
        }
        if typed.starts_with(quote) {
            typed.insert(0, quote);
        }
    }
    typed
}
