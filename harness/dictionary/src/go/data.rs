//! Reads Go's strings, slices and types from a program's data.

use crate::image::Image;

/// No key is longer.
const STRING_BYTES_MAX: u64 = 317;
const LIST_STRINGS_MAX: u64 = 64;
/// A position-independent program starts at zero, so a small number would pass for an address.
const ADDRESS_MIN: u64 = 4096;

/// Where a type's description holds its kind, and a map's the type of its values.
const TYPE_KIND: u64 = 23;
const MAP_ELEMENT: u64 = 56;
const KIND_INTERFACE: u8 = 20;
const KIND_STRING: u8 = 24;

pub(super) fn string(image: &Image, address: u64, size: u64) -> Option<&str> {
    (size <= STRING_BYTES_MAX && address >= ADDRESS_MIN).then(|| image.text(address, size))?
}

/// The strings of an array of at most `count`, each of which is a pointer and a length.
pub(super) fn array(image: &Image, address: u64, count: u64) -> Vec<&str> {
    let element = |at| string(image, image.number(address, at)?, image.number(address, at + 8)?);
    (0..count.min(LIST_STRINGS_MAX)).map_while(|number| element(16 * number)).collect()
}

/// The strings of a variable that is a string, or a slice of them.
pub(super) fn variable(image: &Image, address: u64) -> Vec<&str> {
    match [0, 8, 16].map(|offset| image.number(address, offset)) {
        [Some(pointer), Some(length), capacity] => match string(image, pointer, length) {
            Some(text) => vec![text],
            None if capacity == Some(length) => array(image, pointer, length),
            None => Vec::new(),
        },
        _ => Vec::new(),
    }
}

pub(super) fn is_string_type(image: &Image, address: u64) -> bool {
    image.number(address, 0) == Some(16) && kind(image, address) == Some(KIND_STRING)
}

/// Whether a map of this type, in which `key` is looked up, could hold labels. In plain JSON, a key
/// with capitals is a field.
pub(super) fn may_be_labels(image: &Image, map: u64, key: &str) -> bool {
    match image.number(map, MAP_ELEMENT).and_then(|element| kind(image, element)) {
        Some(KIND_STRING) => true,
        Some(KIND_INTERFACE) => key.contains('/') || !key.contains(char::is_uppercase),
        _ => false,
    }
}

fn kind(image: &Image, address: u64) -> Option<u8> {
    // Until Go 1.26, the upper bits were flags.
    Some(image.bytes(address.checked_add(TYPE_KIND)?, 1)?[0] & 0x1f)
}
