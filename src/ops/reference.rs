//! The operator reference, made from the same code that reads the keys.

use std::fmt::Write;

use super::Kind;
use crate::config::{Keys, Place, Problems};

/// One operator's section, in Markdown.
pub fn reference(kind: &Kind) -> String {
    let mut unheard = Problems::default();
    let mut keys = Keys::new(&[], String::new(), &Place::default(), &mut unheard);
    let (ports, _) = (kind.configure)(&mut keys);
    let mut page = format!("## `{}`\n\n{}\n\n", kind.name, kind.about);
    for port in &ports.inputs {
        let kinds: Vec<String> = port.accepts.iter().map(ToString::to_string).collect();
        let needs =
            port.needs.map(|carried| format!(" that carry {}", carried.describe().0)).unwrap_or_default();
        let _ = writeln!(
            page,
            "- Input `{}`: {}{needs}{}",
            port.name,
            kinds.join(", "),
            if port.optional { " (optional)" } else { "" }
        );
    }
    for port in &ports.outputs {
        let _ = writeln!(
            page,
            "- Output{}: {}",
            port.name.map(|name| format!(" `{name}`")).unwrap_or_default(),
            port.kind
        );
    }
    page += "\n| key | default | meaning |\n|---|---|---|\n";
    for key in keys.finish() {
        let _ = writeln!(
            page,
            "| `{}` | {} | {} |",
            key.name,
            key.default.map(|default| format!("`{default}`")).unwrap_or_default(),
            key.about
        );
    }
    page
}
