//! Finds the options that a server takes, by leaving out one group after another.

use serde_json::{Value, json};

const MOST_TOKENS: u32 = 1000;
/// For a model that reasons first. Its thoughts count towards the limit.
const MOST_TOKENS_WITH_THOUGHTS: u32 = 8000;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Options {
    #[default]
    All,
    NoProbabilities,
    /// OpenAI's reasoning models take no `temperature`, and have another name for the limit.
    OnlyTheNewLimit,
    None,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Thoughts {
    #[default]
    NotSeen,
    /// Ollama's models think unless they are told not to.
    TurnedOff,
    /// The server does not take that request.
    Allowed,
}

#[derive(Clone, Copy, Default)]
pub struct Dialect {
    options: Options,
    thoughts: Thoughts,
}

impl Dialect {
    pub fn request(self, model: &str, content: &Value) -> Value {
        let mut request = json!({ "model": model, "messages": [{ "role": "user", "content": content }] });
        let limit = if self.thoughts == Thoughts::NotSeen { MOST_TOKENS } else { MOST_TOKENS_WITH_THOUGHTS };
        if self.options == Options::All {
            request["logprobs"] = true.into();
        }
        if self.options <= Options::NoProbabilities {
            request["temperature"] = 0.into();
            request["max_tokens"] = limit.into();
        } else if self.options == Options::OnlyTheNewLimit {
            request["max_completion_tokens"] = limit.into();
        }
        if self.thoughts == Thoughts::TurnedOff {
            request["reasoning_effort"] = "none".into();
        }
        request
    }

    /// What to try after a refusal with this `status` and `cause`, if an option may be at fault.
    pub fn after_refusal(self, status: u16, cause: &str) -> Option<Self> {
        let options = match self.options {
            // OpenAI forbids them for some models.
            Options::All if status == 403 && cause.contains("logprobs") => Options::NoProbabilities,
            _ if !matches!(status, 400 | 422) => return None,
            _ if self.thoughts == Thoughts::TurnedOff => {
                return Some(Self { thoughts: Thoughts::Allowed, ..self });
            }
            Options::All => Options::NoProbabilities,
            Options::NoProbabilities => Options::OnlyTheNewLimit,
            Options::OnlyTheNewLimit => Options::None,
            Options::None => return None,
        };
        Some(Self { options, ..self })
    }

    /// What to try after a reply that had thoughts and no answer.
    pub fn after_only_thoughts(self) -> Option<Self> {
        (self.thoughts == Thoughts::NotSeen).then_some(Self { thoughts: Thoughts::TurnedOff, ..self })
    }

    /// All that either has found out.
    pub fn with(self, other: Self) -> Self {
        Self { options: self.options.max(other.options), thoughts: self.thoughts.max(other.thoughts) }
    }
}
