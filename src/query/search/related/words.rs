//! The words of a query that are worth looking for, each with its other forms.

use super::super::fold::{is_unspaced, tokens};
use super::super::plan::quote;
use super::super::{Ending, Folded, Matcher, TRIGRAM, Term, syntax};
use super::stems::{self, Forms};

/// A set of the query's words, with a bit for each.
pub(super) type WordSet = u32;

const MOST_WORDS: usize = 24;
/// What a corrected word counts, since the correction is a guess.
const TRUST_IN_CORRECTION: f64 = 0.7;

#[derive(Clone, Debug)]
pub(super) struct Word {
    /// Folded.
    pub(super) typed: String,
    forms: Forms,
    /// They find the forms in a text.
    terms: Vec<Term>,
    pub(super) is_phrase: bool,
    correction: Option<String>,
}

impl Word {
    fn new(typed: &str, forms: Forms) -> Self {
        let is_covered = |form: &&String| forms.stem.as_ref().is_some_and(|stem| form.starts_with(stem));
        let whole = forms.whole.iter().filter(|form| !is_covered(form)).map(|form| (form, Ending::Whole));
        let terms = whole.chain(forms.stem.iter().map(|stem| (stem, Ending::Open)));
        let terms = terms.filter_map(|(text, ending)| Term::new(text, false, ending)).collect();
        Self { typed: typed.into(), forms, terms, is_phrase: false, correction: None }
    }

    fn phrase(term: &Term) -> Self {
        let words = tokens(&term.folded).collect::<Vec<_>>().join(" ");
        let forms = Forms { stem: term.is_open().then(|| words.clone()), whole: vec![words] };
        Self {
            typed: term.folded.clone(),
            forms,
            terms: vec![term.clone()],
            is_phrase: true,
            correction: None,
        }
    }

    pub(super) fn corrected_to(&self, meant: &str) -> Self {
        Self { correction: Some(meant.into()), ..Self::new(&self.typed, Forms::of(meant)) }
    }

    pub(super) fn is_corrected(&self) -> bool {
        self.correction.is_some()
    }

    pub(super) fn trust(&self) -> f64 {
        if self.is_corrected() { TRUST_IN_CORRECTION } else { 1.0 }
    }

    /// For the word index, which answers this as far as it is read.
    pub(super) fn by_whole_words(&self) -> String {
        self.forms.whole.iter().map(|form| quote(form)).collect::<Vec<_>>().join(" OR ")
    }

    /// The index reads every entry of a prefix before it answers.
    pub(super) fn by_stem(&self) -> Option<String> {
        let stem = self.forms.stem.as_ref()?;
        let others = self.forms.whole.iter().filter(|form| !form.starts_with(stem));
        Some(others.fold(quote(stem) + "*", |all, form| format!("{all} OR {}", quote(form))))
    }

    pub(super) fn count_in(&self, text: &Folded) -> usize {
        self.terms.iter().map(|term| term.find(text).take(4).count()).sum()
    }

    pub(super) fn is_in(&self, text: &Folded) -> bool {
        self.terms.iter().any(|term| term.is_in(text))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Words(pub(super) Vec<Word>);

impl Words {
    pub(crate) fn of(matcher: &Matcher) -> Self {
        let (mut words, terms) = (Vec::<Word>::new(), Vec::from_iter(matcher.terms()));
        words.extend(terms.iter().filter(|term| term.is_quoted).map(|term| Word::phrase(term)));
        for (at, term) in terms.iter().enumerate().filter(|(_, term)| !term.is_quoted) {
            for word in tokens(&term.folded).flat_map(split_by_script).filter(|word| !stems::is_filler(word))
            {
                let mut forms = Forms::of(&word);
                // The last word may not be typed to its end.
                if at > 0 && at + 1 == terms.len() && term.is_plain() && word.len() >= TRIGRAM {
                    forms.stem.get_or_insert(word.clone());
                }
                let is_known = |it: &Word| it.typed == word || it.forms.whole.contains(&word);
                if !words.iter().any(is_known) && words.len() < MOST_WORDS {
                    words.push(Word::new(&word, forms));
                }
            }
        }
        words.truncate(MOST_WORDS);
        // Each of these would only find what the query itself has found.
        if matches!(&words[..], [only] if only.is_phrase || only.forms.whole.is_empty() && only.typed == terms[0].folded)
        {
            words.clear();
        }
        Self(words)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The word index cannot be asked for other letters, which may be stored in another form or as escapes.
    pub(crate) fn needs_scan(&self) -> bool {
        self.0
            .iter()
            .any(|word| !word.typed.is_ascii() || word.is_phrase && tokens(&word.typed).next().is_none())
    }

    pub(super) fn those(&self, test: impl Fn(usize, &Word) -> bool) -> WordSet {
        self.0.iter().enumerate().filter(|(at, word)| test(*at, word)).fold(0, |set, (at, _)| set | 1 << at)
    }

    pub(super) fn within(&self, text: &Folded) -> WordSet {
        self.those(|_, word| word.is_in(text))
    }

    pub(super) fn matcher(&self) -> Matcher {
        let written = |term: &Term| match term.is_open() {
            true if !term.is_quoted => term.folded.clone(),
            is_open => format!("\"{}\"{}", term.folded, if is_open { "*" } else { "" }),
        };
        let terms: Vec<_> = self.0.iter().flat_map(|word| &word.terms).map(written).collect();
        syntax::parse(&terms.iter().flat_map(|term| ["OR", term]).skip(1).collect::<Vec<_>>())
    }

    pub(super) fn corrections(&self) -> Vec<(String, String)> {
        self.0.iter().filter_map(|word| Some((word.typed.clone(), word.correction.clone()?))).collect()
    }
}

/// The places of the words in a set.
pub(super) fn members(mut set: WordSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(at)
    })
}

fn split_by_script(token: &str) -> Vec<String> {
    let characters = Vec::from_iter(token.chars());
    let runs =
        characters.chunk_by(|one, next| is_unspaced(*one) == is_unspaced(*next)).map(String::from_iter);
    runs.flat_map(
        |run| if run.starts_with(is_unspaced) { stems::pieces_of_unspaced(&run) } else { vec![run] },
    )
    .collect()
}
