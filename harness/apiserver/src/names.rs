//! The names and uids that the server generates.

use serde_json::Value;

/// The alphabet that Kubernetes uses, which has no vowels.
const ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";

/// A bijection, so distinct counts give distinct uids.
pub(crate) fn scramble(mut bits: u64) -> u64 {
    bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

pub(crate) fn uid(count: u64) -> String {
    let high = scramble(count);
    let low = scramble(!count);
    let first = high >> 32;
    let second = (high >> 16) & 0xffff;
    let third = (high >> 4) & 0xfff;
    let (fourth, fifth) = (low >> 52, (high & 0xf) << 44 | low & 0xfff_ffff_ffff);
    format!("{first:08x}-{second:04x}-4{third:03x}-8{fourth:03x}-{fifth:012x}")
}

pub(crate) fn suffix(seed: u64, length: usize) -> String {
    let digits = std::iter::successors(Some(scramble(seed)), |bits| Some(bits / 27));
    digits.take(length).map(|bits| ALPHABET[(bits % 27) as usize] as char).collect()
}

pub(crate) fn generated(prefix: &str, seed: u64) -> String {
    [&prefix[..prefix.floor_char_boundary(58)], &suffix(seed, 5)].concat()
}

/// The place in the alphabet of the first of the five letters that end a generated name.
pub(crate) fn slot_of(name: &str) -> Option<usize> {
    let letter = name.as_bytes().get(name.len().checked_sub(5)?)?;
    ALPHABET.iter().position(|it| it == letter)
}

/// A number that depends on nothing but `parts`.
pub(crate) fn digest(parts: &[&str]) -> u64 {
    let bytes = parts.iter().flat_map(|part| part.bytes().chain([0]));
    bytes.fold(0, |digest, byte| scramble(digest ^ u64::from(byte)))
}

/// The hash of a Pod template, and then a few to use in case of a collision.
pub(crate) fn template_hashes(template: &Value) -> impl Iterator<Item = String> + use<> {
    (digest(&[&template.to_string()]) >> 1..).take(10).map(|seed| suffix(seed, 10))
}
