//! Which numbers a warehouse's JSON holds exactly: 64-bit integers, and decimals that survive a double.

use tailrace_model::Changes;

/// A double keeps any decimal of this many digits.
const SAFE_DIGITS: usize = 15;

/// Whether a number, valid as JSON or spelled `NaN` or `Infinity`, would lose digits or be refused.
pub fn is_wide(number: &[u8]) -> bool {
    let Ok(text) = std::str::from_utf8(number) else { return true };
    if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
        return text.parse::<i64>().is_err() && text.parse::<u64>().is_err();
    }
    match text.parse::<f64>() {
        Ok(double) if double.is_finite() => significant(text) != significant(&format!("{double:e}")),
        _ => true,
    }
}

/// Whether a number with no exponent is too short to be wide.
#[inline]
pub fn is_short(length: usize) -> bool {
    length <= SAFE_DIGITS
}

fn significant(number: &str) -> String {
    let digits: String = number.chars().take_while(|c| !matches!(c, 'e' | 'E')).filter(char::is_ascii_digit).collect();
    digits.trim_matches('0').into()
}

/// Appends a number, as a string if it is wide.
pub fn write_number(number: &str, out: &mut Vec<u8>, changes: &mut Changes) {
    if is_plain_number(number) || !is_wide(number.as_bytes()) {
        out.extend_from_slice(number.as_bytes());
    } else {
        changes.wide_numbers += 1;
        super::write_string(number, out);
    }
}

/// Whether text reads back letter for letter after being stored as a number: `12` and `-0.5`, but not `007`, `1.10`,
/// `1e5` or a long id.
pub fn is_plain_number(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let (whole, rest) = unsigned.split_at(unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count());
    if !matches!(whole, [b'0'] | [b'1'..=b'9', ..]) {
        return false;
    }
    match rest {
        [] => whole.len() <= SAFE_DIGITS && text != "-0",
        [b'.', fraction @ ..] => {
            whole.len() + fraction.len() <= SAFE_DIGITS
                && matches!(fraction, [.., b'1'..=b'9'])
                && fraction.iter().all(u8::is_ascii_digit)
        }
        _ => false,
    }
}
