//! Strings that match a regular expression.

use crashloop_core::Choices;
use regex_syntax::hir::{Class, Hir, HirKind};

/// Characters to prefer, in this order, from a class that holds them.
const PLAIN: &str = "a1bA0-._/: ";
const LENGTH_MAX: usize = 4096;

/// Follows `choices` through `syntax`. Anchors are ignored, so the result has to be tested.
pub(super) fn generate(syntax: &Hir, choices: &mut Choices, text: &mut String) {
    match syntax.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => text.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(class) => {
            let ranges: Vec<_> = match class {
                Class::Unicode(class) => class.iter().map(|it| it.start()..=it.end()).collect(),
                Class::Bytes(class) => {
                    class.iter().map(|it| char::from(it.start())..=char::from(it.end())).collect()
                }
            };
            let plain = PLAIN.chars().filter(|c| ranges.iter().any(|range| range.contains(c)));
            let ends = ranges.iter().map(|range| *range.end());
            let mut members: Vec<_> = plain.chain(ends.filter(char::is_ascii_graphic)).collect();
            if members.is_empty() {
                members.extend(ranges.first().map(|range| *range.start()));
            }
            text.extend(choices.pick(&members));
        }
        HirKind::Repetition(repetition) => {
            let count = repetition.min.saturating_add(choices.below(3) as u32);
            for _ in 0..count.min(repetition.max.unwrap_or(u32::MAX)) {
                if text.len() < LENGTH_MAX {
                    generate(&repetition.sub, choices, text);
                }
            }
        }
        HirKind::Capture(capture) => generate(&capture.sub, choices, text),
        HirKind::Concat(parts) => parts.iter().for_each(|part| generate(part, choices, text)),
        HirKind::Alternation(arms) => {
            if let Some(arm) = choices.pick(arms) {
                generate(arm, choices, text);
            }
        }
    }
}
