//! Telling generated Go files from those that a person wrote.

use regex::Regex;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(^|/)(zz_generated[^/]*|[^/]*\.(pb|pb\.[a-z]+|gen)|[^/]*[._]generated)\.go$";
    Regex::new(pattern).expect("the pattern is valid")
});
/// What Kubernetes' code-generator writes. A plain `clientset` or `informers` is often a person's.
static FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"/(clientset/(versioned|internalclientset)|informers/(externalversions|internalversion)",
        r"|listers/[^/]+/v[0-9][a-z0-9]*|applyconfigurations?)/",
        r"|^k8s\.io/client-go/(kubernetes|informers)/",
    );
    Regex::new(pattern).expect("the pattern is valid")
});

/// The main module's source, if it is at hand.
pub(super) struct Source {
    /// The module's path, and its folder.
    root: Option<(String, PathBuf)>,
}

impl Source {
    /// Looks for the `go.mod` of `module` in each of `places`, and above them.
    pub fn find(module: &str, places: &[&Path]) -> Self {
        let is_root = |folder: &&Path| {
            let text = fs::read_to_string(folder.join("go.mod")).unwrap_or_default();
            text.lines().any(|line| {
                let words = line.split_whitespace().map(|word| word.trim_matches('"'));
                words.take(2).eq(["module", module])
            })
        };
        let mut places = places.iter().filter_map(|place| place.canonicalize().ok());
        let folder = places.find_map(|place| place.ancestors().find(is_root).map(Path::to_owned));
        Self { root: folder.map(|folder| (module.to_owned(), folder)) }
    }

    /// `file` is named as in a cover profile.
    pub fn is_generated(&self, file: &str) -> bool {
        FILE_NAME.is_match(file) || self.has_header(file).unwrap_or_else(|| FOLDER.is_match(file))
    }

    /// Whether it has the comment that Go asks of generators. `None` if the file is not at hand.
    fn has_header(&self, file: &str) -> Option<bool> {
        // A program that is built from a list of files names them by their whole paths.
        let path = if file.starts_with('/') {
            PathBuf::from(file)
        } else {
            let (module, folder) = self.root.as_ref()?;
            folder.join(file.strip_prefix(module)?.strip_prefix('/')?)
        };
        let file = path.is_file().then(|| File::open(path).ok())??;
        let lines = BufReader::new(file).lines().map_while(Result::ok);
        let mut header = lines.take_while(|line| !line.starts_with("package "));
        Some(header.any(|it| it.starts_with("// Code generated ") && it.ends_with(" DO NOT EDIT.")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_the_source_generated_code_is_known_by_its_name() {
        let is_generated = |file: &str| {
            Source::find("example.com/op", &[]).is_generated(&format!("example.com/op/{file}"))
        };
        for file in [
            "api/v1/zz_generated.deepcopy.go",
            "rpc/agent.pb.go",
            "rpc/agent.pb.gw.go",
            "api/openapi_generated.go",
            "client/clientset/versioned/typed/shop/v1/cart.go",
            "client/informers/externalversions/factory.go",
            "client/listers/shop/v1alpha1/cart.go",
            "client/applyconfiguration/utils.go",
        ] {
            assert!(is_generated(file), "{file}");
        }
        for file in
            ["main.go", "dynamic/clientset/clientset.go", "informers/pods.go", "token_gen.go"]
        {
            assert!(!is_generated(file), "{file}");
        }
    }
}
