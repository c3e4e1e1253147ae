//! The files of `-f`, which may hold Kubernetes objects beside the messages.

use super::{Sample, SampleError};
use crashloop_manifest::{Document, ReadError, Written, WrittenDocument, read_bytes, read_each};
use std::path::{Path, PathBuf};

/// All that `-f` holds.
#[derive(Debug, Default)]
pub struct Files {
    /// The sample messages.
    pub samples: Vec<Sample>,
    /// The Kubernetes objects.
    pub objects: Vec<Document>,
}

/// Why `-f` cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum FilesError {
    /// A file is not YAML or JSON, or cannot be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A document is neither an object nor a valid sample.
    #[error(transparent)]
    Sample(#[from] SampleError),
    /// There is nothing in it.
    #[error("{} holds no sample message", .0.display())]
    Empty(PathBuf),
}

impl Files {
    /// Reads each file, each folder, or `-` for standard input.
    pub fn read(paths: &[PathBuf]) -> Result<Self, FilesError> {
        let mut files = Self::default();
        for path in paths {
            let before = files.samples.len() + files.objects.len();
            files.add(path)?;
            if files.samples.len() + files.objects.len() == before {
                return Err(FilesError::Empty(path.clone()));
            }
        }
        Ok(files)
    }

    fn add(&mut self, path: &Path) -> Result<(), FilesError> {
        let documents = read_each(path, |name, bytes| {
            let documents = WrittenDocument::read_bytes(name, bytes)?;
            // A message is sent as written, but an object means what kubectl makes of it.
            if documents.iter().any(holds_an_object) {
                let is_object = |it: &Document| is_object(&Written::from(&it.value));
                self.objects.extend(read_bytes(name, bytes)?.into_iter().filter(is_object));
            }
            Ok(documents)
        })?;
        for document in &documents {
            self.samples.extend(Sample::all_in_but(document, is_object)?);
        }
        Ok(())
    }
}

fn holds_an_object(document: &WrittenDocument) -> bool {
    document.items().map_or(is_object(&document.value), |items| items.iter().any(is_object))
}

fn is_object(written: &Written) -> bool {
    written.get("topic").is_none() && written.get("kind").or(written.get("apiVersion")).is_some()
}
