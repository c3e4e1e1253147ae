use crashloop_race::go::{self, Element, Map, Pointer, Slice, Str};
use crashloop_race::{exhaust, spawn};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// Every way in which `one` and `other` can end when they race on a fresh value.
fn endings<T: Send + Sync + 'static>(
    make: fn() -> T,
    one: fn(&T),
    other: fn(&T),
    result: fn(&T) -> String,
) -> BTreeSet<String> {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let endings = Arc::clone(&seen);
    let proof = exhaust(move || {
        let value = Arc::new(make());
        let shared = Arc::clone(&value);
        let thread = spawn("other", move || go::process(|| other(&shared)));
        let first = go::process(|| one(&value));
        let ending = first.and(thread.join()).and_then(|()| go::process(|| result(&value)));
        endings.lock().unwrap().insert(ending.unwrap_or_else(|crash| crash.message));
    });
    proof.assert_held();
    seen.lock().unwrap().clone()
}

#[test]
fn a_nil_map_reads_as_empty_and_panics_at_the_line_that_writes() {
    let map = Map::<u8, u8>::default();
    assert!(map.is_nil() && map.get(&1).is_none() && map.entries().is_empty());
    let (crash, line) = (go::recover(|| map.insert(1, 1)).unwrap_err(), line!());
    assert_eq!(crash.to_string(), format!("panic: assignment to entry in nil map (go.rs:{line})"));
}

#[test]
fn a_nil_pointer_panics_when_it_is_followed() {
    let pointer = Pointer::default();
    assert!(go::recover(|| pointer.follow()).unwrap_err().message.contains("nil pointer"));
    pointer.store(Arc::new(7));
    assert_eq!(*pointer.follow(), 7);
}

#[test]
fn racing_map_writes_abort_or_lose_an_entry_or_pass() {
    let keys = |map: &Map<u8, ()>| format!("{:?}", map.entries().keys());
    let seen = endings(Map::make, |map| map.insert(1, ()), |map| map.insert(2, ()), keys);
    assert_eq!(
        Vec::from_iter(seen),
        ["[1, 2]", "[1]", "[2]", "fatal error: concurrent map writes"]
    );
}

#[test]
fn a_fatal_error_cannot_be_recovered() {
    let read = |map: &Map<u8, ()>| assert!(go::recover(|| map.get(&1)).is_ok());
    let seen = endings(Map::make, read, |map| map.insert(2, ()), |_| "fine".to_owned());
    assert_eq!(Vec::from_iter(seen), ["fatal error: concurrent map read and map write", "fine"]);
}

#[test]
fn racing_string_writes_tear() {
    let text = |string: &Str| string.load().text();
    let seen =
        endings(Str::default, |it| it.store("ab".into()), |it| it.store("wxyz".into()), text);
    assert_eq!(Vec::from_iter(seen), ["ab", "ab??", "wx", "wxyz"]);
}

#[test]
fn a_copy_during_an_append_can_hold_a_nil_pointer_with_a_length() {
    let read = |slice: &Slice<Str>| slice.copy().iter().for_each(|it| drop(it.bytes()));
    let seen = endings(Slice::default, read, |it| it.append("a".into()), |_| "fine".to_owned());
    assert!(seen.iter().any(|ending| ending.contains("nil pointer dereference")), "{seen:?}");
}

#[test]
fn a_reset_during_an_append_can_leave_a_length_with_no_buffer() {
    let length = |slice: &Slice<Str>| slice.copy().len().to_string();
    let seen = endings(Slice::default, Slice::reset, |it| it.append("a".into()), length);
    assert!(seen.iter().any(|ending| ending.contains("past the end")), "{seen:?}");
}

#[test]
fn appends_alone_keep_every_element() {
    let slice = Slice::<Str>::default();
    (0..20).for_each(|number| slice.append(number.to_string().into()));
    let texts = slice.copy().into_iter().map(|it| it.text());
    assert!(texts.eq((0..20).map(|number| number.to_string())));
}
