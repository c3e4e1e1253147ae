//! Writing a report to its files.

use super::{Destination, FINDINGS_FOLDER, Report, file, html, junit, markdown};
use crate::{WriteError, store};
use std::path::Path;

impl Report {
    /// Writes the findings, then the three reports. `report.json` comes last, so it never names a
    /// file that is not there.
    pub fn write(&self, to: &Destination) -> Result<(), WriteError> {
        for finding in self.findings() {
            finding.save(to.folder.join(FINDINGS_FOLDER))?;
        }
        store::write(&to.folder.join("junit.xml"), junit::render(self, to).as_bytes())?;
        store::write(&to.folder.join("report.html"), html::render(self, to).as_bytes())?;
        store::write(&to.folder.join(file::NAME), file::render(self).as_bytes())
    }

    /// Writes it as Markdown.
    pub fn write_markdown(&self, path: &Path) -> Result<(), WriteError> {
        store::write(path, markdown::render(self).as_bytes())
    }
}
