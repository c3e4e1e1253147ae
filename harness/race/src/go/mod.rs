//! Go's maps, pointers, strings and slices, with the ways in which they fail, in safe code.
//!
//! A torn value makes Go use memory that is not its own, which is not modelled. Here a string reads
//! filler, an append past the buffer is lost, and a `range` past the buffer is a crash.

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
