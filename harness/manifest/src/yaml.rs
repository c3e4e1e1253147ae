//! Writes YAML that kubectl reads back as the same JSON.
//!
//! General emitters follow YAML 1.2, and leave strings such as `on` and `0755` unquoted.

use serde_json::Value;

use crate::json::Json;
use crate::read::stays_a_string;

/// `value` as one YAML document in block style.
pub fn to_yaml(value: &Value) -> String {
    let mut text = String::new();
    write(value, 0, &mut text);
    text
}

/// Continues the current line, whose further lines are indented by `indent`.
fn write(value: &Value, indent: usize, text: &mut String) {
    if !is_block(value) {
        text.push_str(&value.as_str().map_or_else(|| value.to_string(), string));
        text.push('\n');
        return;
    }
    let items = value.items().iter().map(|item| (None, item));
    let entries = value.entries().map(|(key, value)| (Some(key), value));
    for (position, (key, child)) in items.chain(entries).enumerate() {
        text.push_str(&" ".repeat(if position == 0 { 0 } else { indent }));
        let inner = if key.is_some() && child.is_array() { indent } else { indent + 2 };
        match key {
            None => text.push_str("- "),
            Some(key) if is_block(child) => text.extend([&string(key), ":\n", &" ".repeat(inner)]),
            Some(key) => text.extend([&string(key), ": "]),
        }
        write(child, inner, text);
    }
}

fn is_block(value: &Value) -> bool {
    (value.is_object() || value.is_array()) && !value.is_zero()
}

fn string(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
        && !text.ends_with([':', ' '])
        && !text.contains(": ")
        && text.chars().all(|c| c.is_ascii_alphanumeric() || " -_./:@=+%".contains(c))
        && stays_a_string(text);
    if is_plain {
        return text.into();
    }
    // JSON's escapes are YAML's too, but YAML has more characters that need one.
    let needs_escape = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    let escaped =
        |c: char| if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    Value::from(text).to_string().chars().map(escaped).collect()
}
