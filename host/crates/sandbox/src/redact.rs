//! Blanks secrets out of whatever reaches a connector, a log or an error, and bounds a connector's text.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use memchr::memmem::Finder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tailrace_model::{Error, printable};

use crate::lock;

const BLANK: &[u8] = b"[secret]";
/// Shorter strings occur by chance, and blanking them would garble honest replies.
const MIN_SECRET: usize = 8;
/// The bytes of a connector's text that one error or log line shows.
const MAX_TEXT: usize = 4096;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const RESERVED_IN_PATHS: &AsciiSet = &RESERVED.remove(b'/');

/// The secrets of one connection. Clones share them.
#[derive(Clone, Default)]
pub struct Redactor(Arc<Mutex<Vec<Arc<Known>>>>);

struct Known {
    forms: Vec<Finder<'static>>,
    /// When it stops being a secret, as a token does.
    until: Option<Instant>,
}

impl Redactor {
    /// Blanks `secret` from now on, and forgets those whose time has passed.
    pub fn add(&self, secret: &str, until: Option<Instant>) {
        if secret.len() < MIN_SECRET {
            return;
        }
        let forms = forms(secret).iter().map(|form| Finder::new(form).into_owned()).collect();
        self.forget_expired();
        lock(&self.0).push(Arc::new(Known { forms, until }));
    }

    /// How many secrets are live.
    pub fn live(&self) -> usize {
        self.forget_expired();
        lock(&self.0).len()
    }

    fn forget_expired(&self) {
        let now = Instant::now();
        lock(&self.0).retain(|known| known.until.is_none_or(|until| until > now));
    }

    pub fn bytes(&self, bytes: Vec<u8>) -> Vec<u8> {
        let known = lock(&self.0).clone();
        let forms = known.iter().flat_map(|known| &known.forms);
        let mut found: Vec<Range<usize>> =
            forms.flat_map(|form| form.find_iter(&bytes).map(|at| at..at + form.needle().len())).collect();
        if found.is_empty() {
            return bytes;
        }
        found.sort_by_key(|range| range.start);
        let (mut blanked, mut done) = (Vec::with_capacity(bytes.len()), 0);
        for range in found {
            if range.start >= done {
                blanked.extend_from_slice(&bytes[done..range.start]);
                blanked.extend_from_slice(BLANK);
            }
            done = done.max(range.end);
        }
        blanked.extend_from_slice(&bytes[done..]);
        blanked
    }

    pub fn text(&self, bytes: &[u8]) -> String {
        String::from_utf8_lossy(&self.bytes(bytes.to_vec())).into_owned()
    }

    /// Untrusted text as one bounded line.
    pub fn line(&self, text: &str) -> String {
        printable(&self.bounded(text))
    }

    /// An error that may quote untrusted text, fit to show. Its line breaks stay.
    pub fn error(&self, error: Error) -> Error {
        let lines = |text| self.bounded(text).lines().map(printable).collect::<Vec<_>>().join("\n");
        Error { message: lines(&error.message), remedy: lines(&error.remedy), ..error }
    }

    /// Blanks before it cuts, since half a secret would not be recognised.
    fn bounded(&self, text: &str) -> String {
        let mut text = self.text(text.as_bytes());
        if text.len() > MAX_TEXT {
            text.truncate(text.floor_char_boundary(MAX_TEXT));
            text.push('…');
        }
        text
    }
}

/// The ways in which a server is likely to spell a secret when it repeats one.
fn forms(secret: &str) -> Vec<String> {
    let quoted = serde_json::Value::from(secret).to_string();
    let json = &quoted[1..quoted.len() - 1];
    let mut forms = vec![secret.to_owned(), json.to_owned(), json.replace('/', "\\/"), ascii_json(json)];

    for set in [NON_ALPHANUMERIC, RESERVED, RESERVED_IN_PATHS] {
        let pieces = || utf8_percent_encode(secret, set);
        let upper: String = pieces().collect();
        let lower = pieces().map(|piece| if piece.starts_with('%') { piece.to_lowercase() } else { piece.into() });
        forms.extend([upper.replace("%20", "+"), upper, lower.collect()]);
    }

    // Inside longer base64 text, a secret has one of three spellings, by its offset. The characters at its ends also
    // depend on its neighbours.
    for offset in 0..3 {
        let bytes = [&[0; 2][..offset], secret.as_bytes()].concat();
        let encoded = STANDARD_NO_PAD.encode(&bytes);
        let start = (offset * 4).div_ceil(3);
        for form in [&encoded[start..bytes.len() * 4 / 3], &encoded[start..]] {
            forms.extend([form.to_owned(), form.replace('+', "-").replace('/', "_")]);
        }
    }
    forms.sort();
    forms.dedup();
    forms
}

/// JSON as encoders write it that keep to ASCII.
fn ascii_json(json: &str) -> String {
    let spell = |unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_secrets_become_one_blank() {
        let redactor = Redactor::default();
        redactor.add("abcdefghij", None);
        redactor.add("ghijklmnop", None);
        assert_eq!(redactor.line("<abcdefghijklmnop> ghijklmnop"), "<[secret]> [secret]");
    }

    #[test]
    fn a_secret_is_blanked_before_the_text_is_cut() {
        let redactor = Redactor::default();
        redactor.add("0123456789abcdef", None);
        assert!(!redactor.line(&format!("{}0123456789abcdef", "x".repeat(MAX_TEXT - 4))).contains('0'));
    }

    #[test]
    fn an_expired_token_is_forgotten() {
        let redactor = Redactor::default();
        redactor.add("an-old-token", Some(Instant::now()));
        redactor.add("a-lasting-secret", None);
        assert_eq!(redactor.live(), 1);
    }
}
