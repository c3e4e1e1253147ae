//! Limits on what is read.

pub(super) const FILE_BYTES_MAX: usize = 64 << 20;

pub(super) const NESTING_MAX: usize = 256;

pub(super) const ALIAS_BYTES_MAX: usize = 64 << 20;
