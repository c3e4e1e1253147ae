//! Choosing the frame of a trace that is the program's own.

use super::rules::OutputRules;

/// Whose code a frame is, from the likeliest to hold the bug to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    /// It is outside any folder of packages.
    Project,
    /// A package that is no well-known library. An installed program is one.
    Installed,
    /// The program's entry point, which every crash of its main thread passes through.
    EntryPoint,
    Library,
    /// The runtime, its standard library, or a generated launcher.
    Runtime,
}

#[derive(Clone, Debug)]
pub(super) struct Frame {
    pub path: String,
    pub line: String,
    pub function: String,
    /// The text of the line, where the trace has it.
    pub source: Option<String>,
    /// For Go, the offset in the function's machine code.
    pub offset: Option<String>,
    pub owner: Owner,
}

impl Frame {
    pub fn new(path: &str, line: &str, function: &str, owner: Owner) -> Self {
        let (path, line, function) = (path.to_owned(), line.to_owned(), function.to_owned());
        Self { path, line, function, source: None, offset: None, owner }
    }

    /// Without the folders, which differ between machines.
    pub fn file(&self) -> &str {
        self.path.rsplit(['/', '\\']).next().unwrap_or(&self.path)
    }

    pub fn location(&self) -> String {
        format!("{}:{}", self.file(), self.line)
    }
}

/// The innermost of the likeliest frames. `frames` begin with the one that failed.
pub(super) fn own_frame(
    frames: impl IntoIterator<Item = Frame>,
    rules: &OutputRules,
) -> Option<Frame> {
    frames
        .into_iter()
        .min_by_key(|frame| (!rules.is_own(&frame.function, &frame.path), frame.owner))
}
