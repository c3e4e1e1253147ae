//! Writing to many places of another process's memory in one system call.

use std::ops::Range;

/// Linux takes no more in one call.
#[cfg(target_os = "linux")]
const PLACES_MAX: usize = 1024;

/// Fills each of the `places`, which are addresses in `process`, with copies of `word`. False if
/// the system refuses.
#[cfg(target_os = "linux")]
pub(super) fn fill(process: u32, places: &[Range<u64>], word: [u8; 4]) -> bool {
    places.chunks(PLACES_MAX).all(|places| {
        let vector = |place: &Range<u64>| libc::iovec {
            iov_base: std::ptr::without_provenance_mut(place.start as usize),
            iov_len: (place.end - place.start) as usize,
        };
        let theirs: Vec<libc::iovec> = places.iter().map(vector).collect();
        let mut bytes = word.repeat(theirs.iter().map(|it| it.iov_len).sum::<usize>() / word.len());
        let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
        // SAFETY: the call only reads our memory: `bytes` and the vectors, which outlive it.
        let written = unsafe {
            libc::process_vm_writev(process as _, &ours, 1, theirs.as_ptr(), theirs.len() as _, 0)
        };
        usize::try_from(written) == Ok(bytes.len())
    })
}

#[cfg(not(target_os = "linux"))]
pub(super) fn fill(_: u32, _: &[Range<u64>], _: [u8; 4]) -> bool {
    false
}
