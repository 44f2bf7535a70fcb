//! Fits a value to an integer, text or time column, or says why it doesn't fit.

use std::borrow::Cow;

use super::value::Value;
use crate::time::{Instant, TimeRules, Why};

const ROUNDED: Why = "is a number that a spreadsheet or a float has rounded; export the column as text";

/// A 64-bit integer with every digit.
#[inline]
pub fn integer(value: &Value) -> Result<Option<i64>, Why> {
    if let Value::Integer(integer) = value {
        return Ok(Some(*integer));
    }
    let Some(text) = value.text() else { return Ok(None) };
    let mut text = text.trim();
    if text.is_empty() {
        return Ok(None);
    }
    if let Some((whole, zeros)) = text.split_once('.')
        && zeros.bytes().all(|byte| byte == b'0')
    {
        // `7.0` has been through a double, which keeps only 15 digits for certain.
        if whole.len() > 15 {
            return Err(ROUNDED);
        }
        text = whole;
    }
    match text.parse() {
        Ok(_) if text.len() > 1 && text.starts_with('0') => Err("would lose its leading zeros as an integer"),
        Ok(integer) => Ok(Some(integer)),
        Err(_) if text.contains(['e', 'E']) && text.len() < 26 && text.parse::<f64>().is_ok() => Err(ROUNDED),
        Err(_) => Err("is not a 64-bit integer"),
    }
}

/// Whether [`integer`] refused a value that a text column would hold as it is.
pub fn suits_text(why: Why) -> bool {
    why != ROUNDED
}

/// Text, as the source spells it.
#[inline]
pub fn text<'a>(value: &'a Value) -> Result<Option<Cow<'a, str>>, Why> {
    match value {
        Value::Json(_) => Err("is an object or an array, not text; a dotted path in `columns` can pick a part of it"),
        Value::Cell(text) | Value::Number(text) if is_rounded_id(text) => Err(ROUNDED),
        _ => Ok(value.text()),
    }
}

/// Whether text is like `1.23E+18`, which is what a spreadsheet makes of a long id.
fn is_rounded_id(text: &str) -> bool {
    match text.as_bytes() {
        [b'1'..=b'9', fraction @ .., b'e' | b'E', b'+', b'1'..=b'9', b'0'..=b'9'] => match fraction {
            [b'.' | b',', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
            other => other.is_empty(),
        },
        _ => false,
    }
}

/// An instant.
#[inline]
pub fn time(value: &Value, rules: &TimeRules) -> Result<Option<Instant>, Why> {
    match value {
        Value::Time(wall) => rules.resolve(*wall).map(Some),
        // A program that writes a typed double with an exponent has kept all of its digits.
        Value::Number(text) if text.contains(['e', 'E']) => {
            rules.parse(&text.parse::<f64>().unwrap_or(f64::NAN).to_string()).map(Some)
        }
        _ => value.text().filter(|text| !text.trim().is_empty()).map(|text| rules.parse(&text)).transpose(),
    }
}
