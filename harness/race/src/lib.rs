//! One set of sync types over real threads, loom and shuttle, with Go's memory shapes on top.
