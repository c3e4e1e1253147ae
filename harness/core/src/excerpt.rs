//! The part of a long trace that a terminal shows. The file and the HTML report hold all of it.

const LINES_MAX: usize = 20;
const HEAD_LINES: usize = 3;
/// So many lines are shown on each side of the error's message, and of the frame that raised it.
const CONTEXT_LINES: usize = 5;
/// This much of a summary is looked for in the trace. The rest may be our own words.
const MESSAGE_CHARS: usize = 16;

/// The lines of `trace` around the cause that `summary` names. Go prints that first, Python last,
/// and Java in its last "Caused by".
pub(crate) fn of_trace<'a>(trace: &'a str, summary: &str) -> Vec<&'a str> {
    let lines: Vec<&str> = trace.lines().collect();
    if lines.len() <= LINES_MAX {
        return lines;
    }
    let message = summary.split(" (").next().unwrap_or(summary);
    let message: String = message.chars().take(MESSAGE_CHARS).collect();
    let message_at = lines.iter().rposition(|line| line.contains(&message)).unwrap_or(0);
    let frames = (0..lines.len()).filter(|index| is_frame_in(summary, lines[*index]));
    let frame_at = frames.min_by_key(|index| index.abs_diff(message_at));
    let is_shown = |index: usize| match frame_at {
        None if message_at < HEAD_LINES => index < LINES_MAX,
        _ => {
            let is_near = |at: usize| index.abs_diff(at) <= CONTEXT_LINES;
            index < HEAD_LINES || is_near(message_at) || frame_at.is_some_and(is_near)
        }
    };
    let mut shown = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if is_shown(index) {
            shown.push(*line);
        } else if is_shown(index - 1) {
            shown.push("…");
        }
    }
    shown
}

/// Whether `line` is the frame that `summary` gives as `(file:line)`.
fn is_frame_in(summary: &str, line: &str) -> bool {
    let location = summary.rsplit_once(" (").and_then(|(_, rest)| rest.split_once(')'));
    let Some((file, number)) = location.and_then(|(location, _)| location.rsplit_once(':')) else {
        return false;
    };
    line.contains(&format!("{file}:{number}"))
        || line.contains(&format!("{file}\", line {number},"))
}
