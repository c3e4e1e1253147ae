//! Whether the file of a mock holds one body, or routes.

use super::error::UpstreamError;
use super::route::{KEYS, Route};
use crashloop_core::text;
use crashloop_manifest::{Written, WrittenDocument};
use std::path::Path;

/// These keys say whether a file holds a body or routes. No real body has them, whereas many have
/// `body` or `routes`.
const BODY: &str = "crashloop/body";
const ROUTES: &str = "crashloop/routes";

/// What may be a route, and its `file:line`.
pub(super) type Item<'a> = (String, &'a Written);

pub(super) fn read(file: &Path) -> Result<Vec<Route>, UpstreamError> {
    routes_in(&WrittenDocument::read_path(file)?, file)
}

pub(super) fn routes_in(
    documents: &[WrittenDocument],
    file: &Path,
) -> Result<Vec<Route>, UpstreamError> {
    let is_explicit = |it: &&WrittenDocument| it.value.get(BODY).or(it.value.get(ROUTES)).is_some();
    if let Some(document) = documents.iter().find(is_explicit) {
        if documents.len() > 1 || document.value.entries().len() > 1 {
            let cause = format!("`{BODY}` or `{ROUTES}` must be the only key in the file");
            return Err(refusal(document.place_of(&document.value), &cause));
        }
        return explicit(document);
    }
    let items: Vec<Item> = documents.iter().flat_map(items).collect();
    let is_list = documents.len() > 1 || documents.iter().any(|it| it.items().is_some());
    if is_list && items.iter().any(|(_, item)| resembles_a_route(item)) {
        return routes(&items, &format!(". If the file is one body, put it under `{BODY}`"));
    }
    let [only] = documents else {
        let cause = "it must hold one body, or a list of method, path, status and body";
        return Err(refusal(text::escape_path(file), cause));
    };
    let has_only_route_keys = only.value.entries().iter().all(|it| KEYS.contains(&it.0.as_str()));
    if has_only_route_keys && resembles_a_route(&only.value) {
        let cause = format!(
            "this could be one route, or a body. Put it under `{ROUTES}` or under `{BODY}`, or \
             make it a list of one route"
        );
        return Err(refusal(only.place_of(&only.value), &cause));
    }
    Ok(vec![Route::for_any_request(&only.value, only.place_of(&only.value))])
}

fn explicit(document: &WrittenDocument) -> Result<Vec<Route>, UpstreamError> {
    let (key, value) = &document.value.entries()[0];
    let listed = match value {
        _ if key == BODY => {
            return Ok(vec![Route::for_any_request(value, document.place_of(value))]);
        }
        Written::List(listed) => listed.as_slice(),
        one => std::slice::from_ref(one),
    };
    if listed.is_empty() {
        return Err(refusal(document.place_of(value), &format!("`{ROUTES}` lists no route")));
    }
    routes(&listed.iter().map(|it| (document.place_of(it), it)).collect::<Vec<_>>(), "")
}

pub(super) fn items(document: &WrittenDocument) -> impl Iterator<Item = Item<'_>> {
    let items = document.items().unwrap_or(std::slice::from_ref(&document.value));
    items.iter().map(|item| (document.place_of(item), item))
}

/// A list of files has paths and statuses too, but its statuses are words.
fn resembles_a_route(item: &Written) -> bool {
    let has = |key| item.get(key).is_some();
    let status = item.get("status").and_then(Written::text);
    let has_code = status.is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()));
    has("path") && (has("method") || has("body") || has_code) || has("method") && has("body")
}

/// `advice` ends each error.
fn routes(items: &[Item], advice: &str) -> Result<Vec<Route>, UpstreamError> {
    let routes = items.iter().zip(1..).map(|((place, item), number)| {
        Route::parse(item, place.clone())
            .map_err(|cause| refusal(place.clone(), &format!("route {number}: {cause}{advice}")))
    });
    routes.collect()
}

pub(super) fn refusal(place: String, cause: &str) -> UpstreamError {
    UpstreamError::Route { place, cause: text::escape_controls(cause) }
}
