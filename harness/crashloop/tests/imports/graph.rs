//! Finding circles among imports.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// For each file, the files that it imports from, each with one of the imported names.
pub type Imports = BTreeMap<String, BTreeMap<String, String>>;

/// Circles as `a.rs -(B)-> b.rs -(A)-> a.rs`. Every file that is in any circle is in one of these.
pub fn circles(imports: &Imports) -> Vec<String> {
    let mut shortest: Vec<_> =
        imports.keys().filter_map(|file| shortest_circle(imports, file)).collect();
    shortest.sort_by_key(Vec::len);
    let mut reported = BTreeSet::new();
    let mut circles = Vec::new();
    for files in shortest {
        if reported.contains(files[0]) {
            continue;
        }
        let mut text = files[0].to_owned();
        for pair in files.windows(2) {
            text += &format!(" -({})-> {}", imports[pair[0]][pair[1]], pair[1]);
        }
        circles.push(text);
        reported.extend(files);
    }
    circles
}

/// The files from `start` back to `start`, by breadth-first search.
fn shortest_circle<'a>(imports: &'a Imports, start: &'a str) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::new();
    let mut routes = VecDeque::from([vec![start]]);
    while let Some(route) = routes.pop_front() {
        for next in imports.get(*route.last()?).into_iter().flat_map(BTreeMap::keys) {
            let longer = [&route[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            if seen.insert(next) {
                routes.push_back(longer);
            }
        }
    }
    None
}
