//! Refusing an apply that would change what others own.

use super::entry::Entry;
use super::set::FieldSet;
use crate::Status;
use crate::status::Cause;

pub(super) fn refuse_conflicts(others: &[Entry], changed: &FieldSet) -> Result<(), Status> {
    let mut causes = Vec::new();
    let mut lines = Vec::new();
    for other in others {
        let paths = other.fields.intersection(changed).paths();
        if !paths.is_empty() {
            let owner = other.describe();
            lines.push(format!("conflicts with {owner}:\n- {}", paths.join("\n- ")));
            let cause =
                |path| Cause::new("FieldManagerConflict", path, format!("conflict with {owner}"));
            causes.extend(paths.into_iter().map(cause));
        }
    }
    let message = match &causes[..] {
        [] => return Ok(()),
        [one] => format!("Apply failed with 1 conflict: {}: {}", one.message, one.field),
        all => format!("Apply failed with {} conflicts: {}", all.len(), lines.join("\n")),
    };
    Err(Status::new(409, "Conflict", message).caused_by(&causes))
}
