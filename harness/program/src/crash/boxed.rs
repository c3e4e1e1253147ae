//! Python tracebacks that rich draws in a box, as structlog and typer do. They are turned into
//! plain ones.

use super::pattern::pattern;
use super::python::HEADER;

/// A wrapped path is no longer than this.
const PENDING_BYTES_MAX: usize = 4096;
/// A box that has lost its end is given up after so many lines without a side.
const STRAY_LINES_MAX: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Unboxer {
    state: State,
}

#[derive(Debug, Default)]
enum State {
    #[default]
    Outside,
    /// `pending` is the start of a frame's line that was wrapped.
    Inside { indent: usize, pending: String, strays: usize },
    /// The exception follows, with the box's indentation.
    Below { indent: usize },
}

impl Unboxer {
    /// What `line` would be in a plain traceback. `None` if it would not be there.
    pub fn plain(&mut self, line: &str) -> Option<String> {
        if let Some(top) = pattern!(r"[╭┌+][─-]+ Traceback \(most recent call last\) ").find(line)
        {
            let indent = line[..top.start()].chars().count();
            self.state = State::Inside { indent, pending: String::new(), strays: 0 };
            return Some(HEADER.to_owned());
        }
        match &mut self.state {
            State::Outside => Some(line.to_owned()),
            State::Below { indent } => {
                let margin = line.chars().take(*indent).take_while(|c| *c == ' ').count();
                if margin < *indent && !line.trim().is_empty() {
                    self.state = State::Outside;
                    return Some(line.to_owned());
                }
                Some(line[margin..].trim_end().to_owned())
            }
            State::Inside { indent, pending, strays } => {
                let content = line.trim();
                if pattern!(r"^[╰└+][─-]+[╯┘+]$").is_match(content) {
                    self.state = State::Below { indent: *indent };
                    return None;
                }
                if content.starts_with(['│', '|']) {
                    return frame_line(content.trim_matches(['│', '|', ' ']), pending);
                }
                *strays += 1;
                if *strays > STRAY_LINES_MAX {
                    self.state = State::Outside;
                }
                None
            }
        }
    }
}

/// The line of a frame or of its source. The other source lines, and the locals, are left out.
fn frame_line(content: &str, pending: &mut String) -> Option<String> {
    if let Some(found) = pattern!(r"^[❱>] *\d+ (.*)").captures(content) {
        return Some(format!("    {}", found[1].trim_matches(['│', ' '])));
    }
    let is_source = pending.is_empty() && pattern!(r"^\d+( |$)").is_match(content);
    if content.is_empty() || is_source || pending.len() > PENDING_BYTES_MAX {
        pending.clear();
        return None;
    }
    // A long path is cut anywhere, and the rest at its spaces.
    if pattern!(r":\d+( in)?$").is_match(pending) && !content.starts_with(char::is_numeric) {
        pending.push(' ');
    }
    pending.push_str(content);
    let found = pattern!(r"^(\S[^=]*):(\d+) in (\S+)$").captures(pending)?;
    let frame = format!("  File \"{}\", line {}, in {}", &found[1], &found[2], &found[3]);
    pending.clear();
    Some(frame)
}
