//! The forms of a word. These rules only have to guess well, since a wrong form costs a result some rank at most.

use super::super::fold::is_unspaced;

const FILLERS: &str = "a about after again all also am an and any are aren as at be because been before being both but \
    by can could couldn did didn do does doesn doing don done during each ever for from had has hasn have haven having \
    he her here hers him his how if in into is isn it its just ll many may me might more most much must my no nor not \
    of off on once only or other our out over own please re same shall she should so some such than that the their \
    them then there these they thing this those through to too under until up us ve very was wasn we were what when \
    where which while who whom whose why will with won would you your";
/// Pronouns, particles and the words that make a question.
const CHINESE_FILLERS: &str = "的了吗呢吧啊我你他她们是什么怎哪这那";
/// Their forms do not begin alike.
const IRREGULAR: &str = "begin began begun,break broke broken,bring brought,build built,buy bought,catch caught,\
    child children,choose chose chosen,come came,draw drew drawn,drive drove driven,eat ate eaten,fall fell fallen,\
    feed fed,feel felt,find found,fly flew flown,forget forgot forgotten,freeze froze frozen,get got gotten,\
    give gave given,go went gone,grow grew grown,hide hid hidden,hold held,keep kept,know knew known,lead led,\
    lose lost,make made,meet met,pay paid,ride rode ridden,run ran,say said,see saw seen,sell sold,send sent,\
    sing sang sung,sleep slept,speak spoke spoken,spend spent,steal stole stolen,take took taken,teach taught,\
    tell told,think thought,throw threw thrown,wear wore worn,write wrote written";
const INFLECTIONS: [&str; 7] = ["ies", "ied", "ings", "ing", "ed", "es", "s"];
const DERIVATIONS: [&str; 9] = ["ation", "ment", "ion", "ure", "ly", "al", "e", "y", "i"];
/// A shorter beginning is shared by too many other words.
const SHORTEST_STEM: usize = 4;

pub(super) fn is_filler(word: &str) -> bool {
    word.len() == 1 && !word.starts_with(|c: char| c.is_ascii_digit())
        || FILLERS.split(' ').any(|it| it == word)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Forms {
    /// The word itself is the first.
    pub(super) whole: Vec<String>,
    /// Any word that begins this way counts too.
    pub(super) stem: Option<String>,
}

impl Forms {
    /// `word` is folded.
    pub(super) fn of(word: &str) -> Self {
        let (whole, letters) = (vec![word.to_owned()], word.chars().count());
        if word.contains(is_unspaced) {
            return Self { whole: Vec::new(), stem: Some(word.into()) };
        } else if !word.is_ascii() {
            let stem = word.chars().take(letters.saturating_sub(2).max(SHORTEST_STEM));
            return Self { whole, stem: (letters >= SHORTEST_STEM).then(|| stem.collect()) };
        } else if letters < 2 || word.contains(|c: char| c.is_ascii_digit()) {
            return Self { whole, stem: None };
        }
        let base = without_inflection(word);
        let is_form = |it: &str| it == word || it == base || it.strip_suffix('e') == Some(&base);
        let irregular: Vec<_> = IRREGULAR
            .split(',')
            .find(|all| all.split(' ').any(is_form))
            .map_or(Vec::new(), |it| it.split(' ').collect());
        let mut forms = Self { whole, stem: stem_of(&base) };
        let regular = if base == word {
            inflected(word)
        } else {
            [inflected(&base), inflected(&format!("{base}e"))].concat()
        };
        let of_infinitive = irregular.first().map(|it| inflected(it)).unwrap_or_default();
        for form in regular.into_iter().chain(of_infinitive).chain(irregular.into_iter().map(Into::into)) {
            if !forms.whole.contains(&form) && !is_filler(&form) {
                forms.whole.push(form);
            }
        }
        forms
    }
}

fn without_inflection(word: &str) -> String {
    let cut = |ending: &'static str| Some((word.strip_suffix(ending).filter(|it| it.len() >= 3)?, ending));
    match INFLECTIONS.into_iter().find_map(cut) {
        _ if word.ends_with("ss") => word.into(),
        Some((base, "ies" | "ied")) => format!("{base}y"),
        Some((base, "es")) if !base.ends_with(['s', 'x', 'z', 'h', 'o']) => format!("{base}e"),
        Some((base, "ed" | "ing" | "ings")) => match base.as_bytes() {
            [_, _, .., one, last] if one == last && !b"lsfzeo".contains(last) => {
                base[..base.len() - 1].into()
            }
            _ => base.into(),
        },
        Some((base, _)) => base.into(),
        None => word.into(),
    }
}

fn stem_of(base: &str) -> Option<String> {
    let stems = DERIVATIONS.into_iter().filter_map(|ending| base.strip_suffix(ending)).chain([base]);
    stems.into_iter().find(|stem| stem.len() >= SHORTEST_STEM).map(Into::into)
}

fn inflected(base: &str) -> Vec<String> {
    let is_vowel = |letter: &u8| b"aeiou".contains(letter);
    let but_last = &base[..base.len() - 1];
    let (before_s, before_ed, before_ing) = match base.as_bytes() {
        [.., b'e'] => (base.to_owned(), but_last.to_owned(), but_last.to_owned()),
        [.., one, b'y'] if !is_vowel(one) => (format!("{but_last}ie"), format!("{but_last}i"), base.into()),
        [.., b's' | b'x' | b'z' | b'h' | b'o'] => (format!("{base}e"), base.into(), base.into()),
        _ => (base.into(), base.into(), base.into()),
    };
    let mut forms = vec![base.to_owned(), before_s + "s", before_ed + "ed", before_ing + "ing"];
    if let [_, vowel, last] = base.as_bytes()
        && is_vowel(vowel)
        && !is_vowel(last)
    {
        forms.extend(["ed", "ing"].map(|ending| format!("{base}{}{ending}", char::from(*last))));
    }
    forms
}

/// What stands for words in a script that does not mark them: each pair of neighbouring characters.
pub(super) fn pieces_of_unspaced(run: &str) -> Vec<String> {
    let is_katakana = |c: &char| ('\u{30a1}'..='\u{30ff}').contains(c);
    let is_filling = |c: &char| ('\u{3041}'..='\u{309f}').contains(c) || CHINESE_FILLERS.contains(*c);
    let (characters, mut pieces) = (Vec::from_iter(run.chars()), Vec::new());
    for part in characters
        .split(is_filling)
        .flat_map(|it| it.chunk_by(|one, next| is_katakana(one) == is_katakana(next)))
    {
        match part {
            [first, ..] if part.len() == 1 || is_katakana(first) => pieces.push(String::from_iter(part)),
            _ => pieces.extend(part.windows(2).map(String::from_iter)),
        }
    }
    if pieces.is_empty() { characters.windows(2).map(String::from_iter).collect() } else { pieces }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(word: &str, other: &str) -> bool {
        let forms = Forms::of(word);
        forms.whole.iter().any(|it| it == other) || forms.stem.is_some_and(|stem| other.starts_with(&stem))
    }

    #[test]
    fn the_forms_of_a_word_find_each_other() {
        for forms in [
            "fail fails failed failure",
            "run runs running ran",
            "hike hikes hiking",
            "study studies studied",
            "fix fixes fixed",
            "drop dropping",
            "write writing wrote",
            "deploy deployment",
            "печка печки",
        ] {
            for (word, other) in forms.split(' ').flat_map(|one| forms.split(' ').map(move |it| (one, it))) {
                assert!(finds(word, other), "{word} does not find {other}");
            }
        }
        assert!(!finds("cat", "category") && !finds("log", "login") && !finds("v12", "v120"));
    }

    #[test]
    fn chinese_and_japanese_lose_their_particles() {
        assert_eq!(pieces_of_unspaced("海边的灯塔叫什么"), ["海边", "灯塔", "塔叫"]);
        assert_eq!(pieces_of_unspaced("在留カードの更新は"), ["在留", "カード", "更新"]);
        assert_eq!(pieces_of_unspaced("すしや"), ["すし", "しや"]);
    }
}
