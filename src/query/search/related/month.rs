//! A month that a question names, as in "the invoice in March". It favours what was said then, and rules nothing out.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::super::Matcher;
use super::super::fold::tokens;

const NAMES: &str = "january february march april may june july august september october november december";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Month {
    number: i8,
    year: Option<i16>,
}

impl Month {
    pub(super) fn named_in(matcher: &Matcher) -> Option<Self> {
        let words: Vec<_> =
            matcher.terms().filter(|it| !it.is_quoted).flat_map(|it| tokens(&it.folded)).collect();
        let is_number = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
        words.iter().enumerate().find_map(|(at, word)| {
            let (before, after) = (words[..at].last(), &words[at + 1..]);
            let is_date = before
                .is_some_and(|it| is_number(it) || ["in", "of", "last", "during"].contains(it))
                || after.first().is_some_and(is_number);
            let number =
                (1..).zip(NAMES.split(' ')).find(|(_, name)| name == word && (is_date || *word != "may"))?.0;
            let year = after.iter().take(2).find_map(|it| it.parse().ok().filter(|year| *year > 1_970));
            Some(Self { number, year })
        })
    }

    /// A few hours make no odds here, so the time zone is UTC.
    pub(super) fn has(self, time: f64) -> bool {
        Timestamp::from_second(time as i64).is_ok_and(|time| {
            let day = TimeZone::UTC.to_datetime(time);
            day.month() == self.number && self.year.is_none_or(|year| year == day.year())
        })
    }
}
