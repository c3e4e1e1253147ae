//! Works out from a command line which files are the program.

use std::path::{Path, PathBuf};

use crate::shape::among;
use crate::sources::{Sources, language, read};

const WORDS_MAX: usize = 512;
const LAUNCHER_BYTES_MAX: u64 = 16 << 10;

/// Programs that only run another one, by their names without a version.
const RUNNERS: &str = "bash bun bundle dash deno env exec flask go gunicorn java kopf nice node nodejs \
    nohup npm npx pipenv pnpm poetry pypy python ruby sh stdbuf timeout ts-node tsx uv uvicorn yarn zsh";

/// The files that make up a program.
#[derive(Default)]
pub(crate) struct Program {
    pub(crate) binary: Option<PathBuf>,
    pub(crate) sources: Sources,
}

impl Program {
    pub(crate) fn new(command: &[String], folder: &Path) -> Self {
        let mut program = Self::default();
        let Some((first, arguments)) = command.split_first() else { return program };
        let mut words = vec![first.as_str()];
        for (before, argument) in command.iter().zip(arguments) {
            if before == "-c" {
                words.extend(split(argument));
            } else {
                words.push(argument);
            }
        }
        program.follow(&words, &[folder], true);
        program
    }

    /// Takes the first of `words` that names a program. The rest are that program's arguments.
    fn follow(&mut self, words: &[&str], folders: &[&Path], is_command: bool) {
        let mut runner = "";
        for (number, word) in words.iter().enumerate().take(WORDS_MAX) {
            let name = word.rsplit('/').next().unwrap_or(word);
            let name = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
            if among(RUNNERS, name) {
                runner = name;
                continue;
            }
            let is_first = is_command && number == 0;
            let mut paths: Vec<PathBuf> = folders.iter().map(|folder| folder.join(word)).collect();
            if !word.contains('/')
                && (is_first || is_command && among("env exec nice nohup timeout", runner))
            {
                paths = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
                    .map(|folder| folders[0].join(folder).join(word))
                    .collect();
            }
            let mut paths = paths.iter().filter_map(|path| path.canonicalize().ok());
            let is_found = paths.any(|path| self.add(&path, runner, folders[0], is_command))
                || self.add_package(word, runner, folders[0]);
            // A launcher may run other things before the program.
            if is_found && is_command {
                return;
            }
        }
    }

    fn add(&mut self, path: &Path, runner: &str, folder: &Path, is_command: bool) -> bool {
        let parent = path.parent().unwrap_or(path);
        if path.is_dir() || runner == "go" && language(path) == Some("go") {
            match runner {
                "go" => {
                    let start = if path.is_dir() { path } else { parent };
                    let module = start.ancestors().find(|folder| folder.join("go.mod").is_file());
                    self.sources.add_folder(start, "go", true);
                    self.sources.add_folder(module.unwrap_or(start), "go", true);
                }
                "node" | "python" if is_command => self.add_tree(path, runner),
                _ => return false,
            }
            return true;
        }
        let Some(start) = read(path, LAUNCHER_BYTES_MAX) else { return false };
        if start.starts_with(b"\x7fELF") {
            // A launcher names the system's tools too, by their whole paths.
            if is_command || !["/bin", "/usr"].iter().any(|system| path.starts_with(system)) {
                self.binary = Some(path.into());
            }
            return true;
        }
        let text = String::from_utf8_lossy(&start);
        let shebang = text.lines().next().filter(|line| line.starts_with("#!"));
        let by_shebang = shebang.map(|line| match line {
            _ if line.contains("python") => "py",
            _ if line.contains("node") => "cjs js mjs ts",
            _ if line.contains("ruby") => "rb",
            _ => "bash sh",
        });
        let Some(extensions) = language(path).or(by_shebang) else { return false };
        self.sources.add_file(path, true);
        if extensions != "bash sh" {
            // What lies beside an installed script is other programs.
            if !parent.ends_with("bin") {
                self.sources.add_folder(parent, extensions, false);
            }
        } else if is_command {
            let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
            self.follow(&lines.flat_map(split).collect::<Vec<_>>(), &[folder, parent], false);
        }
        true
    }

    /// Adds what `python -m app.hook`, `uvicorn app:server` or `npm start` runs.
    fn add_package(&mut self, word: &str, runner: &str, folder: &Path) -> bool {
        if among("npm pnpm yarn", runner) && folder.join("package.json").is_file() {
            self.add_tree(folder, "node");
            return true;
        }
        let module = word.split(':').next().unwrap_or(word);
        let is_module = module.split('.').all(|name| {
            !name.is_empty() && name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_')
        });
        if !is_module || !among("flask gunicorn kopf pipenv poetry pypy python uv uvicorn", runner)
        {
            return false;
        }
        let roots = [folder.to_owned(), folder.join("src")];
        roots.iter().filter_map(|root| root.canonicalize().ok()).any(|root| {
            let file = root.join(module.replace('.', "/") + ".py");
            let package = root.join(module.split('.').next().unwrap_or(module));
            let is_file = self.add(&file, runner, folder, false);
            if package.is_dir() {
                self.add_tree(&package, "python");
            }
            is_file || package.is_dir()
        })
    }

    fn add_tree(&mut self, folder: &Path, runner: &str) {
        self.sources.add_folder(
            folder,
            if runner == "node" { "cjs js mjs ts" } else { "py" },
            true,
        );
    }
}

/// The words of a line of shell. `"$(dirname "$0")/hook.py"` and `$HERE/hook.py` give `hook.py`.
fn split(line: &str) -> impl Iterator<Item = &str> {
    line.split(|each: char| each.is_whitespace() || each == ';').filter_map(|word| {
        let word = word.trim_matches(['"', '\'']);
        let after_variable = word.rfind(['$', '}', ')']).map(|at| &word[at..]);
        after_variable
            .map_or(Some(word), |rest| Some(rest.split_once('/')?.1))
            .filter(|word| !word.is_empty())
    })
}
