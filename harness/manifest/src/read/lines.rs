//! Where the fields of one document are in its file, for messages.

use std::collections::BTreeMap;

use granit_parser::{Event, Parser};

/// A list or a map whose end is still to come.
struct Open {
    path: String,
    /// For a list, how many items it has had.
    items: Option<usize>,
    /// For a map, the key whose value comes next.
    key: Option<String>,
}

/// The line of each field of the object that starts on `first_line`, by paths such as `a.b[0].c`.
/// A field that comes from an alias has none.
pub(crate) fn field_lines(text: &str, first_line: usize) -> BTreeMap<String, usize> {
    let mut lines = BTreeMap::new();
    let mut open: Vec<Open> = Vec::new();
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        let line = span.start.line();
        let is_map = matches!(event, Event::MappingStart { .. });
        let is_list = matches!(event, Event::SequenceStart { .. });
        let path = match (&event, open.last_mut()) {
            (_, None) if is_map && line == first_line => String::new(),
            (_, None) => continue,
            (Event::MappingEnd { .. } | Event::SequenceEnd { .. }, _) => {
                open.pop();
                if open.is_empty() { break } else { continue }
            }
            (Event::Scalar { value, .. }, Some(Open { path, items: None, key: key @ None })) => {
                let field = format!("{path}.{value}").trim_start_matches('.').to_owned();
                lines.insert(key.insert(field).clone(), line);
                continue;
            }
            (Event::Scalar { .. } | Event::Alias { .. }, Some(parent)) => parent.next_path(),
            (_, Some(parent)) if is_map || is_list => parent.next_path(),
            _ => continue,
        };
        if is_map || is_list {
            lines.entry(path.clone()).or_insert(line);
            open.push(Open { path, items: is_list.then_some(0), key: None });
        }
    }
    lines
}

impl Open {
    fn next_path(&mut self) -> String {
        let Some(items) = &mut self.items else { return self.key.take().unwrap_or_default() };
        *items += 1;
        format!("{}[{}]", self.path, *items - 1)
    }
}
