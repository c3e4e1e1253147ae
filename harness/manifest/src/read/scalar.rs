//! What a YAML scalar means to kubectl: YAML 1.1 without its dates and base 60, then JSON.

use base64::Engine;
use serde_json::Value;

/// `tag` is the suffix of a core tag, such as `str`. Any other tag makes the scalar a string.
pub(super) fn resolve(text: &str, plain: bool, tag: Option<&str>) -> Result<Value, String> {
    match tag {
        None if plain => untagged(text),
        Some("binary") => Ok(String::from_utf8_lossy(&binary(text)?).into()),
        Some(tag @ ("null" | "bool" | "int" | "float")) => match (tag, untagged(text)?) {
            ("null", value @ Value::Null)
            | ("bool", value @ Value::Bool(_))
            | ("float", value @ Value::Number(_)) => Ok(value),
            ("int", value) if value.is_i64() => Ok(value),
            _ => Err(format!("{text:?} is not a !!{tag}")),
        },
        _ => Ok(text.into()),
    }
}

pub(super) fn binary(text: &str) -> Result<Vec<u8>, &'static str> {
    let compact: String = text.split_whitespace().collect();
    let bytes = base64::engine::general_purpose::STANDARD.decode(compact);
    bytes.map_err(|_| "a !!binary value is not base64")
}

/// Whether `text` is read as a string even without quotes.
pub(crate) fn stays_a_string(text: &str) -> bool {
    untagged(text).is_ok_and(|value| value.is_string())
}

/// Go writes a whole float without a point, so it reaches the server as an integer.
pub(super) fn float(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < i64::MAX as f64 {
        (number as i64).into()
    } else {
        number.into()
    }
}

fn untagged(text: &str) -> Result<Value, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            false.into()
        }
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF"
        | "-.inf" | "-.Inf" | "-.INF" => {
            return Err(format!("JSON has no number {text}; put it in quotes"));
        }
        _ => number(text).unwrap_or_else(|| text.into()),
    })
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) {
        return None;
    }
    let text = text.replace('_', "");
    integer(&text).or_else(|| {
        let numeric = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
        text.parse().ok().filter(|number: &f64| numeric && number.is_finite()).map(float)
    })
}

fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let size = u64::from_str_radix(digits, radix).ok()?;
    let signed = if text.starts_with('-') { -i128::from(size) } else { size.into() };
    Some(i64::try_from(signed).map_or_else(|_| float(signed as f64), Value::from))
}
