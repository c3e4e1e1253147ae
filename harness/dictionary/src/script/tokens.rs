//! Splits source code into names, string literals and signs. One set of rules is close enough for
//! Python, JavaScript, Go, Ruby and the shell, and a misread quote spoils only its own line.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    /// A string literal, without its quotes.
    Text,
    Sign,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
}

impl Token<'_> {
    /// Whether this is one of the names or signs in `list`.
    pub(super) fn is(&self, list: &str) -> bool {
        self.kind != Kind::Text && crate::shape::among(list, self.text)
    }
}

fn pattern(comment: &str) -> Regex {
    let text = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`"#;
    let name = "[0-9A-Za-z_]+";
    Regex::new(&format!(r"{comment}|[fr]?(?:{text})|{name}|[=!]==?|:=|=>|[!-~\n]"))
        .expect("the pattern is valid")
}

/// Python's long strings are mostly documentation, so they count as comments.
static WITH_HASHES: LazyLock<Regex> = LazyLock::new(|| pattern(r#"#.*|(?s:""".*?"""|'''.*?''')"#));
static WITH_SLASHES: LazyLock<Regex> = LazyLock::new(|| pattern(r"//.*|(?s:/\*.*?\*/)"));

/// The tokens of each statement. A statement is a line, or the lines of a list or of a call.
pub(super) fn statements(source: &str, has_slash_comments: bool) -> Vec<Vec<Token<'_>>> {
    let pattern = if has_slash_comments { &WITH_SLASHES } else { &WITH_HASHES };
    let (mut statements, mut tokens) = (Vec::new(), Vec::<Token>::new());
    for text in pattern.find_iter(source).map(|found| found.as_str()) {
        let quoted = text.strip_prefix(['f', 'r']).unwrap_or(text);
        if ["#", "//", "/*", "\"\"\"", "'''"].iter().any(|start| text.starts_with(start)) {
            continue;
        } else if text == "\n" || text == ";" {
            if !tokens.is_empty() && !goes_on(&tokens) {
                statements.push(std::mem::take(&mut tokens));
            }
        } else if quoted.len() > 1 && quoted.starts_with(['"', '\'', '`']) {
            tokens.push(Token { kind: Kind::Text, text: &quoted[1..quoted.len() - 1] });
        } else {
            let is_name =
                text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_');
            tokens.push(Token { kind: if is_name { Kind::Name } else { Kind::Sign }, text });
        }
    }
    statements.push(tokens);
    statements
}

/// Whether a statement goes on in the next line. A brace may open a block, which does not count.
fn goes_on(tokens: &[Token]) -> bool {
    match tokens {
        [.., before, last] if last.is("{") => before.is("= ( [ , : return string bool in"),
        // This is Go's list of declarations.
        [before, last] if last.is("(") => !before.is("const var import"),
        [.., last] => last.is("( [ , = + \\"),
        [] => false,
    }
}
