//! Source rows whose arrival can be checked.

use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

/// One event for each id, which is its `ssid`. Every two share an identity, as distinct rows may.
pub fn events(ids: Range<u64>) -> String {
    ids.fold(String::new(), |mut text, id| {
        let (day, pair) = (1 + id / 2 % 28, id / 2);
        let identity = format!(r#""time":"2026-04-{day:02}T07:30:00Z","event":"e","distinct_id":"d{pair}""#);
        writeln!(text, r#"{{{identity},"ssid":{id}}}"#).unwrap();
        text
    })
}

/// Events like [`events`] with 64 KiB each that doesn't compress, so that a few hundred make several chunks.
pub fn noise(ids: Range<u64>) -> String {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64 ^ ids.start;
    let mut letter = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        char::from(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"[(state >> 58) as usize])
    };
    let padded = |line: &str| {
        let pad: String = (0..64 << 10).map(|_| letter()).collect();
        format!("{},\"pad\":\"{pad}\"}}\n", line.trim_end_matches('}'))
    };
    events(ids).lines().map(padded).collect()
}

pub fn append(path: &Path, text: &str) {
    let mut file = std::fs::OpenOptions::new().create(true).append(true).open(path).unwrap();
    std::io::Write::write_all(&mut file, text.as_bytes()).unwrap();
}
