//! Each comparison, on literal end states.
