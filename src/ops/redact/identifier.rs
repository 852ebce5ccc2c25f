//! The kinds of word that can identify somebody.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Identifier {
    Name,
    Date,
    Number,
    /// A word that Whisper was unsure of, as it is of a name that it mishears.
    Unclear,
}

impl Identifier {
    fn marker(self) -> &'static str {
        ["[name]", "[date]", "[number]", "[unclear]"][self as usize]
    }

    /// What a summary calls such words.
    pub fn counted_as(self) -> &'static str {
        ["words of names", "words of dates", "words of numbers", "unclear words"][self as usize]
    }

    /// What a word was, if it has been redacted.
    pub fn marked_by(text: &str) -> Option<Self> {
        [Self::Name, Self::Date, Self::Number, Self::Unclear]
            .into_iter()
            .find(|kind| text.starts_with(kind.marker()))
    }

    /// What stands in the place of `text`.
    pub fn replacing(self, text: &str) -> String {
        format!("{}{}", self.marker(), &text[text.trim_end_matches(['.', ',', '?', '!', ';', ':']).len()..])
    }
}
