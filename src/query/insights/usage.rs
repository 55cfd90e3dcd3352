//! Amounts that add up.

use serde::{Deserialize, Serialize};

/// What a set of sessions used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Rows of `sessions`, as Hermes counts them: segments and subagents too.
    pub sessions: u64,
    pub messages: u64,
    pub tool_calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// The sum of those four.
    pub tokens: u64,
    /// The sum of the costs that are known. `None` if none is.
    pub cost_usd: Option<f64>,
    /// Sessions that used tokens at a cost that is not known.
    pub unpriced_sessions: u64,
}

impl Usage {
    /// The part of all input that was read from the cache, from 0 to 1.
    pub fn cache_share(&self) -> Option<f64> {
        let input = self.tokens.saturating_sub(self.output_tokens);
        (input > 0).then(|| self.cache_read_tokens as f64 / input as f64)
    }

    pub(super) fn spent([input, output, cache_read, cache_write]: [u64; 4], cost_usd: Option<f64>) -> Self {
        Self {
            input_tokens: input,
            output_tokens: output,
            cache_read_tokens: cache_read,
            cache_write_tokens: cache_write,
            tokens: [input, output, cache_read, cache_write].into_iter().fold(0, u64::saturating_add),
            cost_usd,
            ..Self::default()
        }
    }

    /// The stretch `part` of it, taken as `whole` steps. The stretches of all steps add up to it exactly.
    pub(super) fn portion(&self, part: std::ops::Range<u64>, whole: u64) -> Self {
        let up_to =
            |amount: u64, step: u64| (u128::from(amount) * u128::from(step) / u128::from(whole)) as u64;
        let of = |amount| up_to(amount, part.end) - up_to(amount, part.start);
        let tokens =
            [self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens].map(of);
        let cost = self.cost_usd.map(|cost| cost * ((part.end - part.start) as f64 / whole as f64));
        Self { messages: of(self.messages), tool_calls: of(self.tool_calls), ..Self::spent(tokens, cost) }
    }

    /// The tokens and cost by which this exceeds `part`.
    pub(super) fn beyond(&self, part: &Self) -> Self {
        let tokens = [
            self.input_tokens.saturating_sub(part.input_tokens),
            self.output_tokens.saturating_sub(part.output_tokens),
            self.cache_read_tokens.saturating_sub(part.cache_read_tokens),
            self.cache_write_tokens.saturating_sub(part.cache_write_tokens),
        ];
        let cost = match part.cost_usd {
            // Less than this is the rounding of two sums of the same amounts.
            Some(part) => self.cost_usd.map(|cost| cost - part).filter(|rest| *rest > 1e-9),
            None => self.cost_usd,
        };
        Self::spent(tokens, cost)
    }

    pub(super) fn add(&mut self, other: &Self) {
        for (sum, more) in [
            (&mut self.sessions, other.sessions),
            (&mut self.messages, other.messages),
            (&mut self.tool_calls, other.tool_calls),
            (&mut self.input_tokens, other.input_tokens),
            (&mut self.output_tokens, other.output_tokens),
            (&mut self.cache_read_tokens, other.cache_read_tokens),
            (&mut self.cache_write_tokens, other.cache_write_tokens),
            (&mut self.tokens, other.tokens),
            (&mut self.unpriced_sessions, other.unpriced_sessions),
        ] {
            *sum = sum.saturating_add(more);
        }
        self.cost_usd = self.cost_usd.into_iter().chain(other.cost_usd).reduce(|sum, cost| sum + cost);
    }

    pub(super) fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        parts.into_iter().for_each(|part| sum.add(part));
        sum
    }
}
