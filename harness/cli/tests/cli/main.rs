//! The `crashloop` binary, used as a user would.

mod support;
