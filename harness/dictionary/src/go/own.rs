//! Tells the functions that the program's authors wrote from those of libraries and generators.

/// What the paths of generated files hold.
const GENERATED: [&str; 8] = [
    "zz_generated",
    ".pb.",
    "_generated.go",
    ".gen.go",
    "/applyconfiguration",
    "/clientset/",
    "/informers/",
    "/listers/",
];

/// The main module, and the modules that were built from folders beside it.
pub(super) struct Modules(Vec<String>);

impl Modules {
    /// Reads the lines that `go version -m` prints, which the build information holds as text.
    pub(super) fn new(build_info: &[u8]) -> Self {
        let text = String::from_utf8_lossy(build_info);
        let (mut own, mut last) = (vec!["main".to_owned()], "");
        for line in text.lines() {
            match line.split('\t').collect::<Vec<_>>()[..] {
                ["mod", path, ..] | ["dep", path, "(devel)", ..] => own.push(path.into()),
                ["dep", path, ..] => last = path,
                // Kubernetes' own modules are libraries, also when a copy of them is used.
                ["=>", folder, ..]
                    if folder.starts_with(['.', '/']) && !last.starts_with("k8s.io/") =>
                {
                    own.push(last.into());
                }
                _ => {}
            }
        }
        Self(own)
    }

    pub(super) fn hold(&self, function: &str) -> bool {
        self.0.iter().any(|module| {
            let under = function.strip_prefix(module.as_str());
            // A function's name has `%2e` for each dot in the last part of its package's path.
            under.is_some_and(|rest| rest.starts_with(['.', '/']))
                || function.contains('%')
                    && function.replace("%2e", ".").starts_with(&format!("{module}."))
        })
    }
}

pub(super) fn is_generated(file: &str) -> bool {
    GENERATED.iter().any(|mark| file.contains(mark))
}

/// Whether `function` gives a package's variables their first values.
pub(super) fn is_initialiser(function: &str) -> bool {
    let name = function.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
    name.ends_with(".init")
}
