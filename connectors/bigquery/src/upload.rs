//! Resumable uploads, which start a load job with their last byte.

use std::collections::VecDeque;

use serde_json::Value as Json;
use tailrace_sdk::http::{Request, Response};
use tailrace_sdk::{Backoff, Chunk, Error, Result, log};

use crate::api::Api;
use crate::config::CREDENTIAL;
use crate::job::{self, Job};

/// Every piece but the last must be a multiple of this.
const QUANTUM: u64 = 256 << 10;
const INCOMPLETE: u16 = 308;
const DUPLICATE: u16 = 409;
const GONE: [u16; 2] = [404, 410];

/// Uploads `chunks` for the load job `id` and waits for it, or adopts the job that already has that ID.
pub fn load(
    api: &Api,
    id: &str,
    nonce: &str,
    configuration: Json,
    chunks: impl Iterator<Item = Result<Chunk>>,
) -> Result<Job> {
    let start = api.upload().json(&job::resource(api, id, nonce, configuration)?);
    let response = api.send(&start.header("x-upload-content-type", "application/octet-stream"), &[DUPLICATE])?;
    if response.status == DUPLICATE {
        return job::wait(api, id, None);
    }
    let session = response.header("location").ok_or_else(|| Error::bug("BigQuery opened no upload session"))?;
    let response = Upload { api, session, chunks, held: VecDeque::new(), held_from: 0, stored: 0 }.send()?;
    log::debug(format!("job {id}: the upload ended with HTTP {}", response.status));
    match response.status {
        DUPLICATE => job::wait(api, id, None),
        // The session may have gone after it started the job. If not, the host reads the rows again.
        status if GONE.contains(&status) => {
            job::find(api, id)?.ok_or_else(|| Error::retry("BigQuery dropped the upload session"))
        }
        _ => job::wait(api, id, Some(response.json()?)),
    }
}

struct Upload<'a, I> {
    api: &'a Api,
    session: &'a str,
    chunks: I,
    /// The chunks that the server has not stored whole.
    held: VecDeque<Chunk>,
    /// The offset in the file of the first of them.
    held_from: u64,
    /// How many bytes the server has.
    stored: u64,
}

impl<I: Iterator<Item = Result<Chunk>>> Upload<'_, I> {
    /// Sends pieces until the server says something other than "go on".
    fn send(mut self) -> Result<Response> {
        let mut backoff = Backoff::default();
        let expected = [INCOMPLETE, DUPLICATE, GONE[0], GONE[1]];
        loop {
            self.fill()?;
            let (response, unanswered) = match self.api.send_once(&self.piece(), &expected) {
                Ok(response) => (response, false),
                Err(error) => {
                    // Any part of the piece may have arrived, so ask.
                    backoff.after(error)?;
                    let total = self.total();
                    (self.api.send(&self.put(format!("bytes */{total}")), &expected)?, true)
                }
            };
            if response.status != INCOMPLETE {
                return Ok(response);
            }
            let stored = stored_bytes(response.header("range"))?;
            if stored > self.stored {
                backoff = Backoff::default();
            } else if !unanswered {
                backoff.after(Error::retry("BigQuery stored none of a piece of the upload"))?;
            }
            self.advance(stored)?;
        }
    }

    fn held_to(&self) -> u64 {
        self.held_from + self.held.iter().map(Chunk::size).sum::<u64>()
    }

    fn has_end(&self) -> bool {
        self.held.back().is_some_and(Chunk::is_last)
    }

    fn total(&self) -> String {
        if self.has_end() { self.held_to().to_string() } else { "*".into() }
    }

    fn fill(&mut self) -> Result<()> {
        while !self.has_end() && self.held_to() - self.stored < QUANTUM {
            let chunk = self.chunks.next().ok_or_else(|| Error::bug("the rows ended with no last chunk"))??;
            self.held.push_back(chunk);
        }
        Ok(())
    }

    fn put<'r>(&self, range: String) -> Request<'r> {
        Request::new("PUT", self.session).credential(CREDENTIAL).header("content-range", range)
    }

    /// The request for as much of what is held as may go in one piece.
    fn piece(&self) -> Request<'_> {
        let unsent = self.held_to() - self.stored;
        let end = self.stored + if self.has_end() { unsent } else { unsent - unsent % QUANTUM };
        let range = if unsent == 0 { "*".into() } else { format!("{}-{}", self.stored, end - 1) };
        let mut request = self.put(format!("bytes {range}/{}", self.total()));
        let mut from = self.held_from;
        for chunk in &self.held {
            let within = |offset: u64| offset.saturating_sub(from).min(chunk.size());
            request = request.slice(chunk, within(self.stored)..within(end));
            from += chunk.size();
        }
        request
    }

    fn advance(&mut self, stored: u64) -> Result<()> {
        if !(self.held_from..=self.held_to()).contains(&stored) {
            return Err(Error::retry("BigQuery lost track of the upload"));
        }
        self.stored = stored;
        while let Some(chunk) =
            self.held.pop_front_if(|chunk| !chunk.is_last() && self.held_from + chunk.size() <= stored)
        {
            self.held_from += chunk.size();
        }
        Ok(())
    }
}

/// Reads a `Range` header, which may lack its unit. With no header, nothing is stored.
fn stored_bytes(range: Option<&str>) -> Result<u64> {
    let Some(range) = range else { return Ok(0) };
    let last = range.rsplit_once('-').and_then(|(_, last)| last.parse::<u64>().ok()?.checked_add(1));
    last.ok_or_else(|| Error::bug(format!("BigQuery sent the range {range:?}")))
}
