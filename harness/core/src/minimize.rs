//! Shrinking a list.

/// Removes and simplifies `items` for as long as `fails` stays true of them.
///
/// `fails` must be true of `items` as given. In the result no one item can be removed, and none
/// can be replaced by one that `simpler` offers.
pub fn minimize<T: Clone>(
    mut items: Vec<T>,
    simpler: impl Fn(&T) -> Vec<T>,
    mut fails: impl FnMut(&[T]) -> bool,
) -> Vec<T> {
    loop {
        let removed = remove(&mut items, &mut fails);
        let simplified = simplify(&mut items, &simpler, &mut fails);
        if !removed && !simplified {
            return items;
        }
    }
}

/// Works from the end, since whatever follows a failure is the likeliest to be needless.
fn remove<T: Clone>(items: &mut Vec<T>, fails: &mut impl FnMut(&[T]) -> bool) -> bool {
    let before = items.len();
    let mut width = items.len().div_ceil(2);
    while width > 0 {
        let mut end = items.len();
        while end > 0 {
            let start = end.saturating_sub(width);
            let candidate = [&items[..start], &items[end..]].concat();
            let shorter = fails(&candidate);
            if shorter {
                *items = candidate;
            }
            // Where half of the list went, halving what is left beats trying to drop all of it.
            end = if shorter && width > 1 && width >= items.len() { 0 } else { start };
        }
        width = if width == 1 { 0 } else { width.min(items.len()).div_ceil(2) };
    }
    items.len() < before
}

fn simplify<T: Clone>(
    items: &mut [T],
    simpler: &impl Fn(&T) -> Vec<T>,
    fails: &mut impl FnMut(&[T]) -> bool,
) -> bool {
    let mut changed = false;
    for index in 0..items.len() {
        let mut offers = simpler(&items[index]).into_iter();
        while let Some(offer) = offers.next() {
            let previous = std::mem::replace(&mut items[index], offer);
            if fails(items) {
                changed = true;
                offers = simpler(&items[index]).into_iter();
            } else {
                items[index] = previous;
            }
        }
    }
    changed
}
