//! `$(NAME)` in a container's variables and arguments.

/// Linux starts no program with a longer variable or argument.
const BYTES_MAX: usize = 128 << 10;

/// Replaces each `$(NAME)` that is among `variables`, and each `$$` by `$`. The rest stays.
pub(crate) fn expand(text: &str, variables: &[(String, String)]) -> Result<String, &'static str> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        expanded += before;
        if let Some((name, after)) = after.strip_prefix('(').and_then(|it| it.split_once(')')) {
            match variables.iter().find(|(known, _)| known == name) {
                Some((_, value)) => expanded += value,
                None => expanded += &format!("$({name})"),
            }
            rest = after;
        } else {
            expanded.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
        if expanded.len() > BYTES_MAX {
            break;
        }
    }
    passable((expanded + rest).into())
}

/// `value` as text, if a program can be given it.
pub(crate) fn passable(value: Vec<u8>) -> Result<String, &'static str> {
    if value.len() > BYTES_MAX {
        return Err("its value is longer than the limit of 128 KiB");
    }
    let text = String::from_utf8(value).ok().filter(|text| !text.contains('\0'));
    text.ok_or("its value is not text")
}
