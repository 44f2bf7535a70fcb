//! HTTP requests from JSON: a `url`, and optionally `method`, `headers`, `credential` and `body`.

use serde_json::{Value as Json, json};

use crate::bindings::tailrace::connector::http::{self, BodyPart, ChunkSlice, Exchange, Request};
use crate::bindings::tailrace::connector::rows::Chunk;
use crate::{Result, items, number, text};

/// Each part of the body is text, or `[chunk, offset, length]`.
pub fn start(request: &Json, chunks: &[Chunk]) -> Result<Exchange> {
    let part = |part: &Json| match part.as_str() {
        Some(text) => BodyPart::Bytes(text.into()),
        None => BodyPart::Slice(ChunkSlice {
            chunk: &chunks[number(&part[0]) as usize],
            offset: number(&part[1]),
            length: number(&part[2]),
        }),
    };
    let headers = request["headers"].as_object().into_iter().flatten();
    http::start(&Request {
        method: request["method"].as_str().unwrap_or("GET").into(),
        url: text(&request["url"]),
        headers: headers.map(|(name, value)| (name.clone(), text(value))).collect(),
        body: items(&request["body"]).iter().map(part).collect(),
        credential: request.get("credential").map(text),
    })
}

pub fn wait(exchange: Exchange) -> Result<Json> {
    let response = Exchange::wait(exchange)?;
    let headers: Json = response.headers.into_iter().collect();
    Ok(json!({"status": response.status, "headers": headers, "body": String::from_utf8_lossy(&response.body)}))
}
