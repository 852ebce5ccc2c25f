//! The operator reference, made from the same code that reads the keys.

use std::fmt::Write;

use super::OpKind;

/// One operator's section, in Markdown.
pub fn reference<T>(kind: &OpKind<T>) -> String {
    let (ports, keys) = kind.describe();
    let mut page = format!("## `{}`\n\n{}\n\n", kind.name, kind.about);
    for port in &ports.inputs {
        let _ = writeln!(page, "- Input `{}`: {}", port.name, port.describe());
    }
    for port in &ports.outputs {
        let _ = writeln!(
            page,
            "- Output{}: {}",
            port.name.map(|name| format!(" `{name}`")).unwrap_or_default(),
            if ports.keeps_kind { "the same kind" } else { port.kind.name() }
        );
    }
    page += "\n| key | default | meaning |\n|---|---|---|\n";
    for key in keys {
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
