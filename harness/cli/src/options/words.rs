//! A command that is given as one argument.

use crashloop_core::secrets;

/// A program and its arguments.
#[derive(Clone, Debug)]
pub struct Words(pub Vec<String>);

impl Words {
    /// Splits `line` as a shell would. Nothing is expanded.
    pub fn parse(line: &str) -> Result<Self, &'static str> {
        match shlex::split(line) {
            None => Err("a quote is not closed, or it ends in a backslash"),
            Some(words) if words.first().is_none_or(String::is_empty) => Err("it names no program"),
            Some(words) => Ok(Self(words)),
        }
    }

    /// As one argument again, without the values of Secrets.
    pub fn for_replay(&self) -> String {
        let words = Vec::from_iter(self.0.iter().map(|word| secrets::hide_in_command(word)));
        // Only a NUL cannot be quoted, and no program can be given one.
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::Words;

    #[test]
    fn a_command_is_split_as_by_a_shell_and_survives_the_replay_line() {
        let words = Words::parse(r#"./old  -a "b c" '$HOME; x' {port} d\ e"#).unwrap();
        assert_eq!(words.0, ["./old", "-a", "b c", "$HOME; x", "{port}", "d e"]);
        assert_eq!(Words::parse(&words.for_replay()).unwrap().0, words.0);
    }

    #[test]
    fn an_empty_command_or_an_open_quote_is_refused() {
        for line in ["", "  ", "'' a", "./old 'a"] {
            assert!(Words::parse(line).is_err(), "{line:?}");
        }
    }
}
