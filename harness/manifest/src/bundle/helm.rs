//! Helm charts, which are not objects until they are rendered.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::invariants::{Lines, read_noting_lines};
use super::renderer::output_of;
use crate::json::Json;
use crate::read::{Document, Problem, ReadError};

const DESCRIPTION: &str = "Chart.yaml";

pub(super) const PULL_MESSAGE: &str = "Helm prints `Pulled:` and `Digest:` when it downloads a \
    chart. Delete these lines, or use `helm pull --untar` and give the folder with --helm";
pub(super) const CHART_FILE: &str =
    "it is part of a Helm chart. Give the chart's folder with --helm, in place of -f";

/// A chart on disk, and the files of values that override its own.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The folder that holds `Chart.yaml`, or a packaged chart.
    pub folder: PathBuf,
    /// The later ones override the earlier.
    pub values: Vec<PathBuf>,
}

impl Chart {
    pub(super) fn render(&self, lines: &mut Lines) -> Result<Vec<Document>, ReadError> {
        let mut helm = Command::new("helm");
        // Helm would take the namespace from the user's kubeconfig.
        helm.args(["template", "--include-crds", "--skip-tests", "--namespace=default"]);
        helm.arg(absolute(&self.folder)?);
        for file in &self.values {
            helm.arg("--values").arg(absolute(file)?);
        }
        let failed = |problem: String| {
            let problem = format!("`helm template` could not render it: {problem}");
            unreadable(&self.folder, io::Error::other(problem))
        };
        let rendered = output_of(&mut helm).map_err(failed)?;
        read_noting_lines(&format!("{} (rendered)", self.folder.display()), &rendered, lines)
    }
}

/// Helm can take an absolute path neither for a flag nor for something to download.
fn absolute(path: &Path) -> Result<PathBuf, ReadError> {
    path.canonicalize().map_err(|error| unreadable(path, error))
}

fn unreadable(path: &Path, error: io::Error) -> ReadError {
    ReadError { file: path.display().to_string(), line: None, problem: Problem::Io(error) }
}

/// Names the chart, if `error` is about one of its templates.
pub(super) fn explain_unreadable(mut error: ReadError) -> ReadError {
    let is_templates = |folder: &&Path| folder.ends_with("templates");
    let folders = Path::new(&error.file).ancestors().filter(is_templates).filter_map(Path::parent);
    let chart = folders.filter(|folder| folder.join(DESCRIPTION).is_file()).last();
    if let (Some(chart), Problem::Template | Problem::Syntax(_)) = (chart, &error.problem) {
        let chart = if chart.as_os_str().is_empty() { Path::new(".") } else { chart };
        error.problem = Problem::Syntax(format!(
            "this is an unrendered template of a Helm chart; give --helm {} in place of -f",
            chart.display()
        ));
    }
    error
}

/// Whether it is a chart's description or its values.
pub(super) fn is_chart_file(document: &Document) -> bool {
    Path::new(&document.file).with_file_name(DESCRIPTION).is_file()
}

/// Whether it is what `helm template oci://…` prints before the manifests.
pub(super) fn is_pull_message(document: &Document) -> bool {
    document.value.has("Pulled")
}
