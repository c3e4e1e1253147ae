//! The grammars of names and labels, and the names and uids that the server makes up.

fn is_made_of(text: &str, is_edge: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(is_edge)
        && bytes.last().is_some_and(is_edge)
        && bytes.iter().all(|byte| is_edge(byte) || inner.contains(byte))
}

fn is_lower_word(text: &str) -> bool {
    is_made_of(text, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

/// RFC 1123.
fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_lower_word)
}

pub(crate) fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= 63 && is_made_of(text, u8::is_ascii_alphanumeric, b"-_."))
}

/// The grammar of label keys and finalizers.
pub(crate) fn is_qualified_name(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(p, name)| (Some(p), name));
    prefix.is_none_or(is_dns_subdomain) && !name.is_empty() && is_label_value(name)
}

/// A bijection, so distinct counts give distinct uids.
pub(crate) fn scramble(mut bits: u64) -> u64 {
    bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

pub(crate) fn uid(count: u64) -> String {
    let (high, low) = (scramble(count), scramble(!count));
    let (first, second, third) = (high >> 32, (high >> 16) & 0xffff, (high >> 4) & 0xfff);
    let (fourth, fifth) = (low >> 52, (high & 0xf) << 44 | low & 0xfff_ffff_ffff);
    format!("{first:08x}-{second:04x}-4{third:03x}-8{fourth:03x}-{fifth:012x}")
}

/// Letters from the alphabet that Kubernetes uses, which has no vowels.
pub(crate) fn suffix(seed: u64, length: usize) -> String {
    const ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";
    let digits = std::iter::successors(Some(scramble(seed)), |bits| Some(bits / 27));
    digits.take(length).map(|bits| ALPHABET[(bits % 27) as usize] as char).collect()
}

pub(crate) fn generated(prefix: &str, seed: u64) -> String {
    [&prefix[..prefix.floor_char_boundary(58)], &suffix(seed, 5)].concat()
}
