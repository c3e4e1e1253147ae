//! Running a program that prints manifests.

use std::process::{Command, Stdio};

use crashloop_core::text::escape_controls;

/// What `renderer` prints, or else why it failed.
pub(super) fn output_of(renderer: &mut Command) -> Result<Vec<u8>, String> {
    let output = renderer.stdin(Stdio::null()).output();
    let program = renderer.get_program().display();
    let output = output.map_err(|error| format!("{program} must be on PATH ({error})"))?;
    if !output.status.success() {
        return Err(escape_controls(String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(output.stdout)
}
