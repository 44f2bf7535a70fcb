//! Recognises a token endpoint under any spelling that a server might take for it.

use percent_encoding::percent_decode_str;
use reqwest::Url;

/// More layers of percent-encoding than any chain of gateways removes.
const DECODINGS: usize = 4;

pub struct TokenEndpoint {
    origin: url::Origin,
    path: Vec<String>,
}

impl TokenEndpoint {
    pub fn new(url: &Url) -> Self {
        Self { origin: url.origin(), path: segments(url) }
    }

    /// Whether `url` is this endpoint or lies under it. One at the root closes only the root.
    pub fn covers(&self, url: &Url) -> bool {
        if url.origin() != self.origin {
            return false;
        }
        let path = segments(url);
        if self.path.is_empty() { path.is_empty() } else { path.starts_with(&self.path) }
    }
}

fn segments(url: &Url) -> Vec<String> {
    let decode = |path: String, _| percent_decode_str(&path).decode_utf8_lossy().into_owned();
    let path = (0..DECODINGS).fold(url.path().to_owned(), decode).to_lowercase();
    let mut segments = Vec::new();
    for segment in path.split(['/', '\\']) {
        match segment.split([';', '?', '#', '\0']).next().unwrap_or_default().trim() {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name.trim_end_matches('.').to_owned()),
        }
    }
    segments
}
