//! Resource quantities such as `500m` and `1.5Gi`, which the server rewrites in one form.

use std::fmt;

const NANO: i128 = 1_000_000_000;
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// Whether both are quantities, and the same amount: `1000m` and `1`, say.
pub fn same_quantity(one: &str, other: &str) -> bool {
    Quantity::parse(one).zip(Quantity::parse(other)).is_some_and(|(a, b)| a.nanos == b.nanos)
}

/// How many of `unit` make `amount`, rounded up. `None` unless both are quantities, and neither is
/// negative, and `unit` is not zero.
pub fn quantity_in_units(amount: &str, unit: &str) -> Option<u128> {
    let nanos = |text| u128::try_from(Quantity::parse(text)?.nanos).ok();
    Some(nanos(amount)?.div_ceil(nanos(unit).filter(|unit| *unit > 0)?))
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Quantity {
    pub nanos: i128,
    notation: Notation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Notation {
    Decimal,
    Binary,
    Exponent,
}

impl Quantity {
    /// Amounts past 10^29, which no resource reaches, are refused.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.');
        let (number, suffix) = unsigned.split_at(end.unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let place = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
        let (notation, digits, exponent) = match (place(&DECIMAL), place(&BINARY)) {
            (Some(place), _) => (Notation::Decimal, digits, place as i64 * 3 - 9),
            (_, Some(place)) => (Notation::Binary, digits.checked_mul(1 << (10 * place))?, 0),
            _ => {
                let exponent: i32 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
                (Notation::Exponent, digits, exponent.into())
            }
        };
        let exponent = exponent + 9 - fraction.len() as i64;
        let scale = 10u128.checked_pow(exponent.unsigned_abs().try_into().ok()?)?;
        let size = if exponent < 0 { digits.div_ceil(scale) } else { digits.checked_mul(scale)? };
        let mut size = i128::try_from(size).ok()?;
        if notation == Notation::Binary {
            size = size.min(i128::from(i64::MAX) * NANO);
        }
        Some(Self { nanos: if text.starts_with('-') { -size } else { size }, notation })
    }

    /// Rounded away from zero to a thousandth, as the server does in a list of resources.
    pub fn in_thousandths(self) -> Self {
        let size = self.nanos.unsigned_abs().next_multiple_of(1_000_000);
        Self { nanos: i128::try_from(size).unwrap_or(i128::MAX) * self.nanos.signum(), ..self }
    }

    pub fn is_whole(self) -> bool {
        self.nanos % NANO == 0
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reduce = |mut amount: i128, base: i128, places: usize| {
            let mut place = 0;
            while amount % base == 0 && place + 1 < places {
                amount /= base;
                place += 1;
            }
            (amount, place)
        };
        if self.nanos == 0 {
            return f.write_str("0");
        }
        if self.notation == Notation::Binary && self.is_whole() && self.nanos.abs() >= 1024 * NANO {
            let (amount, place) = reduce(self.nanos / NANO, 1024, BINARY.len());
            return write!(f, "{amount}{}", BINARY[place]);
        }
        match reduce(self.nanos, 1000, DECIMAL.len()) {
            (amount, place) if self.notation == Notation::Exponent && place != 3 => {
                write!(f, "{amount}e{}", place as i64 * 3 - 9)
            }
            (amount, place) => write!(f, "{amount}{}", DECIMAL[place]),
        }
    }
}
