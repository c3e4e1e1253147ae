//! Files left by a killed run of release 0.1.0. It kept no record, so they are recognised by their
//! content.

use super::slot::{Content, Slot, exists};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::path::Path;
use std::{fs, io};

/// The issuer of every certificate that it made.
const ISSUER: &[u8] = b"crashloop throwaway CA";
/// Its keys end with their public key, of at least this size, which the certificate holds too.
const PUBLIC_KEY_BYTES: usize = 65;

/// Records its files as ours. With no original set aside, they may be copies that the user wants.
pub(super) fn record(slots: &[Slot; 3], record: &Path) -> io::Result<()> {
    if !slots.iter().any(|slot| exists(&slot.original)) {
        return Ok(());
    }
    let [ca, certificate, key] = slots.each_ref().map(|slot| der(&slot.file).unwrap_or_default());
    let is_our_certificate = contains(&certificate, ISSUER);
    let is_its_key =
        key.last_chunk::<PUBLIC_KEY_BYTES>().is_some_and(|public| contains(&certificate, public));
    let are_ours = [contains(&ca, ISSUER), is_our_certificate, is_our_certificate && is_its_key];
    for (slot, is_ours) in slots.iter().zip(are_ours) {
        if is_ours {
            fs::create_dir_all(record)?;
            fs::copy(&slot.file, &slot.ours)?;
        }
    }
    Ok(())
}

/// The bytes of a file that is one PEM block and nothing more. A bundle is the user's.
fn der(path: &Path) -> Option<Vec<u8>> {
    let Content::File(bytes, _) = Content::of(path)? else { return None };
    let lines: Vec<&str> = str::from_utf8(&bytes).ok()?.lines().collect();
    let [first, body @ .., last] = &lines[..] else { return None };
    if !first.starts_with("-----BEGIN ") || !last.starts_with("-----END ") {
        return None;
    }
    BASE64_STANDARD.decode(body.concat()).ok()
}

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}
