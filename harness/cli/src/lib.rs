//! The crashloop command.
