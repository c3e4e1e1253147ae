//! Go's maps, pointers, strings and slices, with the ways in which they fail, in safe code.
//!
//! Where Go would read memory that is not the value's own, a string gets filler and a slice crashes.

mod map;
mod panic;
mod pointer;
mod slice;
mod string;

pub use map::Map;
pub use panic::{panic, process, recover};
pub use pointer::Pointer;
pub use slice::{Element, Slice};
pub use string::{Str, StrCopy};
