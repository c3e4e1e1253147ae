//! Filling in `{port}` and its like. Other braces, as in JSON or `${port}`, stay as they are.

use crate::LaunchError;
use regex::Regex;
use std::collections::BTreeMap;
use std::sync::LazyLock;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let names = "port|probe_port|cert_dir|kubeconfig|template|broker|broker_host|broker_port";
    Regex::new(&format!(r"\$?\{{({names}|upstream:[\w.-]+)\}}")).expect("a valid pattern")
});

#[derive(Debug, Default)]
pub(crate) struct Placeholders(BTreeMap<String, String>);

impl Placeholders {
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.0.insert(name.to_owned(), value.to_string());
    }

    /// `place` says where the text came from, for the error.
    pub fn fill(&self, text: &str, place: &str) -> Result<String, LaunchError> {
        let mut filled = String::new();
        let mut done = 0;
        for found in PLACEHOLDER.find_iter(text).filter(|found| !found.as_str().starts_with('$')) {
            let placeholder = found.as_str();
            let value = self.0.get(placeholder.trim_matches(['{', '}'])).ok_or_else(|| {
                LaunchError::Placeholder { place: place.into(), placeholder: placeholder.into() }
            })?;
            filled.extend([&text[done..found.start()], value]);
            done = found.end();
        }
        Ok(filled + &text[done..])
    }

    /// Fills in each word. A word `{args}` stands for all of `args`, which are used as they are.
    pub fn fill_command(
        &self,
        words: &[String],
        args: Option<&[String]>,
        place: &str,
    ) -> Result<Vec<String>, LaunchError> {
        let mut command = Vec::new();
        for word in words {
            match args {
                Some(args) if word == "{args}" && !command.is_empty() => {
                    command.extend_from_slice(args)
                }
                None if word == "{args}" => return Err(LaunchError::NoArgs),
                _ => command.push(self.fill(word, place)?),
            }
        }
        Ok(command)
    }

    /// The same facts, as the subject's environment has them.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().filter_map(|(name, value)| {
            let variable = match name.as_str() {
                "kubeconfig" => "KUBECONFIG".to_owned(),
                "broker_host" | "broker_port" => return None,
                name => format!("CRASHLOOP_{}", name.to_uppercase().replace([':', '-', '.'], "_")),
            };
            Some((variable, value.clone()))
        })
    }
}

/// `text` with each of its placeholders left out.
pub fn without_placeholders(text: &str) -> String {
    PLACEHOLDER.replace_all(text, "").into_owned()
}
