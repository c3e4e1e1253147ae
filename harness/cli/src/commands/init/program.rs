//! How a repository's program is usually started.

use std::path::{Path, PathBuf};

/// The command, or nothing where there is no good guess.
pub fn guess(files: &[PathBuf]) -> Vec<String> {
    let has = |name: &str| files.iter().any(|file| file == Path::new(name));
    if has("bin/manager") || has("go.mod") && (has("cmd/main.go") || has("main.go")) {
        return vec!["./bin/manager".to_owned()];
    }
    if has("src/main.rs")
        && let Some(name) = crate_name()
    {
        return vec![format!("./target/debug/{name}")];
    }
    if let Some(script) = node_script(&has) {
        return vec!["node".to_owned(), script];
    }
    let has_handlers = |file: &&PathBuf| {
        file.extension().is_some_and(|it| it == "py")
            && std::fs::read_to_string(file).is_ok_and(|source| source.contains("@kopf."))
    };
    let handlers = files.iter().filter(has_handlers).map(|file| format!("./{}", file.display()));
    let kopf = ["kopf", "run", "--standalone", "--all-namespaces"].map(str::to_owned);
    let handlers: Vec<String> = handlers.collect();
    if handlers.is_empty() { handlers } else { [&kopf[..], &handlers].concat() }
}

fn node_script(has: &dyn Fn(&str) -> bool) -> Option<String> {
    let scripts = ["server.js", "index.js", "app.js"];
    scripts.into_iter().find(|script| has("package.json") && has(script)).map(str::to_owned)
}

fn crate_name() -> Option<String> {
    let manifest: toml::Table = std::fs::read_to_string("Cargo.toml").ok()?.parse().ok()?;
    Some(manifest.get("package")?.get("name")?.as_str()?.to_owned())
}
