//! Finds the keys of an object that come again later.

use std::borrow::Cow;

use super::unescape;

/// Objects up to this size are checked pair by pair, which beats sorting.
const FEW: usize = 24;

/// A key in the scanned text, quotes included.
#[derive(Clone, Copy)]
pub struct Key {
    pub start: usize,
    end: usize,
    escaped: bool,
    fingerprint: u64,
}

impl Key {
    #[inline]
    pub fn new(text: &[u8], start: usize, end: usize, escaped: bool) -> Self {
        let mut key = Self { start, end, escaped, fingerprint: 0 };
        key.fingerprint = if escaped { fingerprint(&key.name(text)) } else { fingerprint(&text[start + 1..end - 1]) };
        key
    }

    /// The key with its escapes resolved, since `"a"` and `"\u0061"` are one key.
    pub fn name<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let raw = &text[self.start + 1..self.end - 1];
        if self.escaped { unescape(&String::from_utf8_lossy(raw), &mut 0).into_bytes().into() } else { raw.into() }
    }
}

#[inline]
fn fingerprint(name: &[u8]) -> u64 {
    let ends = match (name.first_chunk::<4>(), name.last_chunk::<4>()) {
        (Some(first), Some(last)) => u64::from(u32::from_le_bytes(*first)) << 32 | u64::from(u32::from_le_bytes(*last)),
        _ => name.iter().fold(0, |all, &byte| all << 8 | u64::from(byte)),
    };
    ends.wrapping_add((name.len() as u64) << 27)
}

/// The positions, in order, of the keys that a later one repeats.
#[inline]
pub fn superseded(keys: &[Key], text: &[u8]) -> Vec<usize> {
    let differs = |(at, key): (usize, &Key)| keys[..at].iter().all(|other| other.fingerprint != key.fingerprint);
    if keys.len() <= FEW && keys.iter().enumerate().all(differs) { Vec::new() } else { by_sorting(keys, text) }
}

fn by_sorting(keys: &[Key], text: &[u8]) -> Vec<usize> {
    let compare = |a: usize, b: usize| {
        let (a, b) = (&keys[a], &keys[b]);
        a.fingerprint.cmp(&b.fingerprint).then_with(|| a.name(text).cmp(&b.name(text)))
    };
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by(|&a, &b| compare(a, b));
    let mut repeated: Vec<usize> =
        order.windows(2).filter(|pair| compare(pair[0], pair[1]).is_eq()).map(|pair| pair[0]).collect();
    repeated.sort_unstable();
    repeated
}
