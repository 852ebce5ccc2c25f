//! Cuts a description down to the name of the first thing in it.

use scanpath_engine::data::ScoredWord;

use super::sentence;

const MOST_WORDS: usize = 3;
/// Words before a name, which say nothing of what the thing is.
const LEADING: &str = "a|an|the|some|two|three|several|many|very|large|small|big|little|blurry|blurred|\
    pixelated|young|old|black|white|grey|gray|red|orange|yellow|green|blue|purple|pink|brown|silver|dark|\
    light|bright|colorful|and";
/// Words that a name does not go past.
const FOLLOWING: &str = "is|are|was|has|have|and|or|but|with|without|which|that|who|while|in|on|at|of|to|by|\
    for|from|under|over|near|next|behind|against|inside|between|reads|says|shows|sits|stands|made|covered|\
    filled|topped|written|printed|displayed|a|an|the";
/// "A piece of cake" is cake.
const PORTIONS: &str = "piece|pieces|slice|slices|part|section|pair|group|bunch|pile|set|view|close-up|\
    image|picture|photo";
/// Nouns that end as "holding" and "sitting" do.
const NOUNS_IN_ING: &str = "building|ceiling|painting|drawing|ring|wing|railing|clothing|string|swing|\
    awning|icing|pudding|lighting|crossing|opening|earring|writing";

fn is_among(words: &str, word: &str) -> bool {
    words.split('|').any(|listed| listed == word)
}

/// The words of the first name, and whether something follows them.
fn name_in(words: &[ScoredWord]) -> (Vec<ScoredWord>, bool) {
    let mut name = Vec::<ScoredWord>::new();
    for word in words {
        let text = word.text.trim_matches(|letter: char| !letter.is_alphanumeric()).to_lowercase();
        let is_a_verb = text.ends_with("ing") && !is_among(NOUNS_IN_ING, &text);
        if text == "of" && name.last().is_some_and(|last| is_among(PORTIONS, &last.text)) {
            name.clear();
        } else if name.is_empty() && text.is_empty() {
            continue;
        } else if !name.is_empty() && (text.is_empty() || is_a_verb || is_among(FOLLOWING, &text)) {
            // A colour alone is the thing only if nothing else is named, as in "an orange on a plate".
            if name.iter().any(|word| !is_among(LEADING, &word.text)) || text != "and" {
                return (name, true);
            }
        } else {
            let is_leading = is_among(LEADING, &text);
            name.push(ScoredWord { text, probability: word.probability });
            if !is_leading && word.text.ends_with([',', '.', ';', ':', '!', '?']) {
                return (name, true);
            }
        }
    }
    (name, false)
}

/// Whether more words would not change the name. The last word may be unfinished.
pub fn is_complete(words: &[ScoredWord]) -> bool {
    words.split_last().is_some_and(|(_, whole)| name_in(whole).1)
}

/// The name in lower case, with the probability of its words.
pub fn first_in(words: Vec<ScoredWord>) -> Option<ScoredWord> {
    let (mut name, _) = name_in(&sentence::finish(words, false));
    let leading = name.iter().take_while(|word| is_among(LEADING, &word.text)).count();
    name.drain(..leading.max(name.len().saturating_sub(MOST_WORDS)).min(name.len().checked_sub(1)?));
    // "A man's face" and "a woman's face" are both a face.
    if let Some(owner) = name.iter().rposition(|word| word.text.ends_with("'s")) {
        name.drain(..(owner + 1).min(name.len() - 1));
    }
    let text = Vec::from_iter(name.iter().map(|word| word.text.as_str())).join(" ");
    Some(ScoredWord { text, probability: name.iter().map(|word| word.probability).product() })
}

#[test]
fn a_name_has_no_article_colour_or_what_the_thing_does() {
    for (said, name) in [
        ("a black and white cell phone with a hand.", Some("cell phone")),
        ("The image shows a tall building, and trees", Some("tall building")),
        ("a young woman holding a cup", Some("woman")),
        ("a man's face", Some("face")),
        ("a slice of chocolate cake on a plate", Some("chocolate cake")),
        ("an orange on a plate", Some("orange")),
        ("Roller coaster.", Some("roller coaster")),
        ("text that reads \"STOP\"", Some("text")),
        ("...", None),
    ] {
        let words = scanpath_engine::data::Caption::sample(0, said).words;
        assert_eq!(first_in(words).map(|name| name.text).as_deref(), name, "{said}");
    }
}
