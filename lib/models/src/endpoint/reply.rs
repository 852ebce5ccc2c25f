//! Reads what an OpenAI-compatible server has answered.

use scanpath_engine::data::ScoredWord;
use serde_json::Value;

/// It bounds the work that a server which heeds no limit can cause.
const MOST_WORDS: usize = 1000;

pub struct Reply {
    pub words: Vec<ScoredWord>,
    /// Whether the server gave probabilities. If not, each word has 1.
    pub is_scored: bool,
    /// Whether the model had not finished.
    pub is_cut_off: bool,
    /// Whether it used up its tokens, or spent them on thoughts, and gave no answer.
    pub has_only_thoughts: bool,
}

impl Reply {
    /// `None` if `body` is no chat completion.
    pub fn parse(body: &str) -> Option<Self> {
        let body: Value = serde_json::from_str(body).ok()?;
        let choice = &body["choices"][0];
        let text = match choice["message"].as_object()?.get("content") {
            Some(Value::String(text)) => text.clone(),
            Some(Value::Array(parts)) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            _ => String::new(),
        };
        let word = |text: &str| ScoredWord {
            text: text.replace(|letter: char| letter.is_control() || "*`".contains(letter), ""),
            probability: 1.0,
        };
        let mut words = Vec::from_iter(without_thoughts(&text).split_whitespace().map(word));
        let scores = word_probabilities(&choice["logprobs"]["content"]);
        let is_scored = scores.len() == words.len();
        if is_scored {
            words.iter_mut().zip(scores).for_each(|(word, score)| word.probability = score);
        }
        words.retain(|word| !word.text.is_empty());
        let is_cut_off = choice["finish_reason"] == "length" || words.len() > MOST_WORDS;
        words.truncate(MOST_WORDS);
        let thoughts = ["reasoning", "reasoning_content"].map(|field| choice["message"][field].as_str());
        let has_thoughts = text.contains("<think>") || thoughts.iter().flatten().any(|text| !text.is_empty());
        let has_only_thoughts = words.is_empty() && (is_cut_off || has_thoughts);
        Some(Self { words, is_scored, is_cut_off, has_only_thoughts })
    }
}

/// Some models reason between these tags before they answer.
fn without_thoughts(text: &str) -> &str {
    match text.rsplit_once("</think>") {
        Some((_, answer)) => answer,
        None if text.trim_start().starts_with("<think>") => "",
        None => text,
    }
}

/// For each word that the `tokens` spell, the product of its tokens' probabilities.
fn word_probabilities(tokens: &Value) -> Vec<f64> {
    let mut scores = Vec::new();
    let mut is_in_word = false;
    for token in tokens.as_array().into_iter().flatten() {
        let (Some(text), Some(logarithm)) = (token["token"].as_str(), token["logprob"].as_f64()) else {
            return Vec::new();
        };
        for letter in text.chars() {
            if !is_in_word && !letter.is_whitespace() {
                scores.push(1.0);
            }
            is_in_word = !letter.is_whitespace();
        }
        if let Some(score) = scores.last_mut().filter(|_| !text.trim().is_empty()) {
            *score *= logarithm.min(0.0).exp();
        }
    }
    scores
}

/// What an error's `body` says, as one short line without the `key`, which some servers repeat.
pub fn complaint(body: &str, key: Option<&str>) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = [&json["error"]["message"], &json["error"], &json["detail"], &json["message"]];
    let text = places.into_iter().find_map(Value::as_str).unwrap_or(body);
    let text = key.map_or(text.to_owned(), |key| text.replace(key, "[the key]"));
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    line.chars().filter(|letter| !letter.is_control()).take(200).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn words(choice: Value) -> Vec<(String, f64)> {
        let reply = Reply::parse(&json!({ "choices": [choice] }).to_string()).unwrap();
        reply.words.into_iter().map(|word| (word.text, (word.probability * 100.0).round())).collect()
    }

    #[test]
    fn a_word_has_the_product_of_its_tokens_probabilities() {
        let tokens = [(" A", 0.9_f64), (" tea", 0.5), ("pot", 0.4), ("", 0.1)]
            .map(|(token, chance)| json!({ "token": token, "logprob": chance.ln() }));
        let choice = json!({ "message": { "content": "A teapot" }, "logprobs": { "content": tokens } });
        assert_eq!(words(choice), [("A".into(), 90.0), ("teapot".into(), 20.0)]);
    }

    #[test]
    fn thoughts_and_markup_are_no_part_of_the_answer() {
        let parts = json!([{ "type": "text", "text": "<think>Hm.</think>\n**Tea**\u{1b}" }]);
        assert_eq!(words(json!({ "message": { "content": parts } })), [("Tea".into(), 100.0)]);
        assert_eq!(words(json!({ "message": { "content": "<think>Hm, it" } })), []);
    }

    #[test]
    fn what_is_no_completion_is_not_read() {
        for body in ["", "<html>", "{}", "[1]", r#"{"choices": []}"#, r#"{"choices": [{"message": 3}]}"#] {
            assert!(Reply::parse(body).is_none(), "{body}");
        }
    }
}
