//! Downloads an object a little ahead of its reader, and resumes from where a connection broke.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use futures_util::TryStreamExt;
use object_store::path::Path;
use object_store::{GetOptions, GetRange, GetResult, ObjectMeta};
use tailrace_model::{Error, ErrorKind, Object};
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::task::AbortHandle;

use crate::failure::{Failure, garbled};
use crate::refusal::Action;
use crate::retry::Retries;
use crate::store::Store;

/// A piece is what one read of the socket gave, which is under half a megabyte.
const QUEUED_PIECES: usize = 8;

/// The end is a message of its own, so that a download that was cancelled is never taken for a whole one.
enum Message {
    Piece(Bytes),
    End(Outcome),
}

type Outcome = Result<(), (io::ErrorKind, Error)>;

pub struct Reader {
    queue: Receiver<Message>,
    current: Message,
    download: AbortHandle,
}

pub fn start(store: Store, object: Object) -> Reader {
    let (sender, queue) = mpsc::channel(QUEUED_PIECES);
    let download = tokio::spawn(Download { store, object, queue: sender, offset: 0 }.run()).abort_handle();
    Reader { queue, current: Message::Piece(Bytes::new()), download }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match &mut self.current {
                Message::Piece(piece) if piece.is_empty() => {
                    self.current = self.queue.blocking_recv().unwrap_or_else(|| {
                        let cancelled = Error::new(ErrorKind::Retry, "the download was cancelled");
                        Message::End(Err((io::ErrorKind::Other, cancelled)))
                    });
                }
                Message::Piece(piece) => return piece.reader().read(buffer),
                Message::End(Ok(())) => return Ok(0),
                Message::End(Err((kind, error))) => return Err(io::Error::new(*kind, error.clone())),
            }
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.download.abort();
    }
}

struct Download {
    store: Store,
    object: Object,
    queue: Sender<Message>,
    /// How many bytes have been queued.
    offset: u64,
}

impl Download {
    async fn run(mut self) {
        let outcome = self.resuming().await;
        self.send(Message::End(outcome)).await;
    }

    async fn resuming(&mut self) -> Outcome {
        let mut retries = Retries::default();
        loop {
            let before = self.offset;
            let Err(failure) = self.rest().await else { return Ok(()) };
            if failure.is_gone() {
                let error = self.store.explain(&Failure::Replaced, Action::Read, &self.object.key);
                return Err((io::ErrorKind::NotFound, error));
            }
            if self.offset > before {
                retries = Retries::default();
            }
            let error = self.store.explain(&failure, Action::Read, &self.object.key);
            if !retries.wait(&error).await {
                return Err((io::ErrorKind::Other, error));
            }
        }
    }

    /// Queues what one connection gives of the rest.
    async fn rest(&mut self) -> Result<(), Failure> {
        let range = (self.offset > 0).then_some(GetRange::Offset(self.offset));
        let mut body = request(&self.store, &self.object, range).await?.into_stream();
        while self.offset < self.object.size {
            let piece =
                body.try_next().await?.ok_or_else(|| Error::new(ErrorKind::Retry, "the download ended early"))?;
            self.offset += piece.len() as u64;
            self.send(Message::Piece(piece)).await;
        }
        Ok(())
    }

    async fn send(&self, message: Message) {
        // This fails only once the reader is dropped, which also ends this task.
        self.queue.send(message).await.ok();
    }
}

/// Asks for the object as it was listed.
pub async fn request(store: &Store, object: &Object, range: Option<GetRange>) -> Result<GetResult, Failure> {
    let path = Path::parse(&object.key).map_err(object_store::Error::from)?;
    let options = GetOptions { if_match: object.tag.clone(), range, ..GetOptions::default() };
    let response = store.client.get_opts(&path, options).await?;
    confirm(object, &response.meta)?;
    Ok(response)
}

/// Not every server honours `If-Match`, or has entity tags at all.
fn confirm(listed: &Object, served: &ObjectMeta) -> Result<(), Failure> {
    let bare = |tag: &str| tag.trim_start_matches("W/").trim_matches('"').to_owned();
    let same_size = listed.size == served.size;
    let same = match (&listed.tag, &served.e_tag) {
        (Some(listed), Some(served)) => bare(listed) == bare(served),
        _ => same_size && listed.modified.as_second() == served.last_modified.timestamp(),
    };
    match (same, same_size) {
        (true, true) => Ok(()),
        (true, false) => Err(garbled(format!("it has {} bytes, not the listed {}", served.size, listed.size)).into()),
        (false, _) => Err(Failure::Replaced),
    }
}
