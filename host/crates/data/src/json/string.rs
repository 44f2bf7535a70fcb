//! Reading and writing JSON strings.

use crate::time::Instant;

/// The offset of the first quote, backslash or control character from `at`, or else the text's length.
#[inline]
pub fn plain_end(text: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // Eight bytes at a time: most strings are too short to repay a call to a vector routine.
    while let Some(bytes) = text.get(at..).and_then(<[u8]>::first_chunk::<8>) {
        let word = u64::from_le_bytes(*bytes);
        let quote_or_control = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
        let backslash = (word ^ (ONES * 0x5c)).wrapping_sub(ONES);
        let found = (quote_or_control | backslash) & !word & (ONES * 0x80);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while text.get(at).is_some_and(|&byte| byte >= 0x20 && byte != b'"' && byte != b'\\') {
        at += 1;
    }
    at
}

/// Reads the `\uXXXX` at the start of `text`, with its partner if it is half a pair. Gives the character, or `None`
/// for a lone half, and the bytes read.
pub fn unicode_escape(text: &[u8]) -> Option<(Option<char>, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
    };
    Some(match (unit(0)?, unit(6)) {
        (high @ 0xd800..0xdc00, Some(low @ 0xdc00..0xe000)) => {
            (char::from_u32(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00)), 12)
        }
        (single, _) => (char::from_u32(single), 6),
    })
}

/// The text that the inside of a valid string stands for. Adds the lone surrogates that it replaced to `broken`.
pub fn unescape(mut raw: &str, broken: &mut u64) -> String {
    let mut text = String::with_capacity(raw.len());
    while let Some(at) = memchr::memchr(b'\\', raw.as_bytes()) {
        text.push_str(&raw[..at]);
        let escape = &raw.as_bytes()[at..];
        let (character, length) = match escape.get(1) {
            Some(b'u') => unicode_escape(escape).unwrap_or((None, 2)),
            Some(b'b') => (Some('\u{8}'), 2),
            Some(b'f') => (Some('\u{c}'), 2),
            Some(b'n') => (Some('\n'), 2),
            Some(b'r') => (Some('\r'), 2),
            Some(b't') => (Some('\t'), 2),
            other => (other.map(|&byte| char::from(byte)), 2),
        };
        *broken += u64::from(character.is_none());
        text.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        raw = raw.get(at + length..).unwrap_or_default();
    }
    text + raw
}

/// Appends text as a JSON string.
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    let text = text.as_bytes();
    out.push(b'"');
    let mut at = 0;
    loop {
        let end = plain_end(text, at);
        out.extend_from_slice(&text[at..end]);
        match text.get(end) {
            None => break,
            Some(&byte @ (b'"' | b'\\')) => out.extend_from_slice(&[b'\\', byte]),
            Some(b'\n') => out.extend_from_slice(b"\\n"),
            Some(b'\r') => out.extend_from_slice(b"\\r"),
            Some(b'\t') => out.extend_from_slice(b"\\t"),
            Some(control) => out.extend_from_slice(format!("\\u{control:04x}").as_bytes()),
        }
        at = end + 1;
    }
    out.push(b'"');
}

/// Appends an instant as a JSON string of UTC wall-clock text.
pub fn write_instant(instant: Instant, out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend_from_slice(&instant.wall_clock());
    out.push(b'"');
}
