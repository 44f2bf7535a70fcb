//! Source rows whose arrival can be checked.

use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

/// A seeded series of numbers.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % bound
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len() as u64) as usize]
    }
}

/// An event with this id and time, which arrived at a fixed time.
pub fn event_at(id: u64, time: impl std::fmt::Display) -> String {
    format!("{{\"time\":\"{time}\",\"event\":\"e\",\"ssid\":{id},\"received_at\":\"2026-12-01T00:00:00Z\"}}\n")
}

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
    let mut random = Random(ids.start);
    let mut letter = || char::from(*random.pick(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"));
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
