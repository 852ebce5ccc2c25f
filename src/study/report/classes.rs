//! The colours of labels.

use std::collections::BTreeSet;

use super::study::Study;
use crate::study::text::counted;

/// Okabe and Ito's colours and three of Tol's, which colour-blind readers can tell apart.
const COLOURS: [&str; 10] = [
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442", "#332288", "#999933",
    "#882255",
];

/// Maps labels to colour classes: one for each leading label, one for all the others, and the last for no
/// label.
#[derive(Clone, Copy)]
pub struct Classes<'a>(pub &'a Study);

impl Classes<'_> {
    const OTHERS: usize = COLOURS.len();
    const NONE: usize = COLOURS.len() + 1;
    pub const COUNT: usize = COLOURS.len() + 2;

    pub fn of(self, label: usize) -> usize {
        if self.0.labels[label].is_empty() { Self::NONE } else { label.min(Self::OTHERS) }
    }

    /// Those that the study has.
    pub fn all(self) -> Vec<usize> {
        self.0.leading_labels(Self::OTHERS + 1).into_iter().map(|label| self.of(label)).collect()
    }

    pub fn name(self, class: usize) -> String {
        match class {
            Self::NONE => self.0.label_name(self.0.named_labels()).to_owned(),
            Self::OTHERS if self.0.named_labels() > Self::OTHERS + 1 => {
                format!("({})", counted(self.0.named_labels() - Self::OTHERS, "other label"))
            }
            _ => self.0.label_name(class).to_owned(),
        }
    }

    /// The name and the colour of each of `shown`.
    pub fn legend(self, shown: impl Iterator<Item = usize>) -> Vec<(String, &'static str)> {
        BTreeSet::from_iter(shown).into_iter().map(|class| (self.name(class), Self::colour(class))).collect()
    }

    pub fn colour(class: usize) -> &'static str {
        COLOURS.get(class).copied().unwrap_or(if class == Self::NONE { "#c4c4c4" } else { "#5f5f5f" })
    }
}
