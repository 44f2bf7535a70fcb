//! A file's content: decompressed, as UTF-8 if it is text, and hashed as it is consumed.

use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use tailrace_model::{Error, FileFormat};
use twox_hash::XxHash3_128;

use super::mark::{HEAD_BYTES, Position, head_hash};
use super::names;
use super::source::Source;
use super::store::Entry;
use crate::limits::BLOCK_BYTES;

type Stream = Box<dyn Read + Send>;

/// Why there is no more content.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Stop {
    /// That was all of it.
    Whole,
    /// The file ends in the middle of its compression, or shrank while it was read.
    Cut,
    Broken(String),
    /// The store failed, and the file itself may be sound.
    Unreachable(Error),
    /// Another file has taken its name.
    Replaced,
}

/// The store's own account of a failure, where it gave one.
pub fn store_fault(error: &io::Error) -> Option<Error> {
    error.get_ref()?.downcast_ref().cloned()
}

/// The content consumed so far.
#[derive(Clone)]
pub struct Trail {
    hasher: XxHash3_128,
    length: u64,
    /// The first bytes of the content, consumed or not.
    pub head: Bytes,
    pub last_byte: u8,
}

impl Trail {
    pub fn extend(&mut self, bytes: &[u8]) {
        self.hasher.write(bytes);
        self.length += bytes.len() as u64;
        self.last_byte = bytes.last().copied().unwrap_or(self.last_byte);
    }

    pub fn hash(&self) -> u128 {
        self.hasher.finish_128()
    }

    pub fn position(&self) -> Position {
        let position = |head| Position { length: self.length, hash: self.hash(), head, rows: 0 };
        head_hash(&self.head, self.length).map(position).unwrap_or_default()
    }
}

/// An open file. It ends at the size that was listed, so that a busy writer can't keep a read going.
pub struct Content {
    pub format: FileFormat,
    pub compressed: bool,
    /// What has been read and not consumed.
    pub buffer: Bytes,
    /// Set once `buffer` holds all that is left.
    pub stop: Option<Stop>,
    pub trail: Trail,
    stream: Stream,
    size: u64,
    stored: Arc<AtomicU64>,
}

impl Content {
    /// Opens a file and reads its head.
    pub fn open(source: &Source, entry: &Entry) -> io::Result<Self> {
        let stored = Arc::new(AtomicU64::new(0));
        let file = Counted { inner: source.store.open(entry)?.take(entry.stat.size), count: stored.clone() };
        let (magic, stream) = peek(Box::new(file));
        let buffered = |stream| BufReader::with_capacity(1 << 16, stream);
        let (compressed, stream): (bool, Stream) = match magic[..] {
            [0x1f, 0x8b, ..] => (true, Box::new(MultiGzDecoder::new(buffered(stream)))),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
                (true, Box::new(zstd::Decoder::with_buffer(buffered(stream))?))
            }
            [0x1f | 0x28, ..] if magic.len() < 4 && names::is_compressed(&entry.name) => {
                (true, Box::new(Failing(Some(io::ErrorKind::UnexpectedEof.into()))))
            }
            _ => (false, stream),
        };
        let (magic, mut stream) = if compressed { peek(stream) } else { (magic, stream) };
        let told = source.format.or(names::format_of(&entry.name));
        let told = if magic == b"PAR1" { Some(FileFormat::Parquet) } else { told };
        if told != Some(FileFormat::Parquet) {
            let mut text = DecodeReaderBytesBuilder::new();
            text.encoding(source.encoding).utf8_passthru(true).strip_bom(true).bom_override(true);
            // A UTF-8 mark must win over the setting, and passing through would leave the setting's decoder in place.
            if magic.starts_with("\u{feff}".as_bytes()) {
                text.encoding(None);
            }
            stream = Box::new(text.build(stream));
        }
        let trail = Trail { hasher: XxHash3_128::new(), length: 0, head: Bytes::new(), last_byte: 0 };
        let (format, size) = (FileFormat::Csv, entry.stat.size);
        let mut content = Self { format, compressed, buffer: Bytes::new(), stop: None, trail, stream, size, stored };
        content.fill(HEAD_BYTES);
        content.trail.head = content.buffer.clone();
        let is_json = matches!(content.buffer.trim_ascii_start(), [b'{' | b'[', ..]);
        content.format = told.unwrap_or(if is_json { FileFormat::Json } else { FileFormat::Csv });
        Ok(content)
    }

    /// The bytes of the file, as stored, that have been read.
    pub fn stored(&self) -> u64 {
        self.stored.load(Relaxed)
    }

    /// Reads until the buffer holds `length` bytes or all that is left.
    pub fn fill(&mut self, length: usize) {
        if self.buffer.len() >= length || self.stop.is_some() {
            return;
        }
        let wanted = (length - self.buffer.len()) as u64;
        let likely = (self.size - self.stored() + 64).saturating_mul(if self.compressed { 8 } else { 1 });
        let likely = if self.trail.head.is_empty() || !self.compressed { wanted.min(likely) } else { wanted };
        let mut buffer = Vec::with_capacity(self.buffer.len() + likely as usize);
        buffer.extend_from_slice(&self.buffer);
        self.stop = match self.stream.by_ref().take(wanted).read_to_end(&mut buffer) {
            Ok(read) if read as u64 == wanted => None,
            Ok(_) if self.stored() == self.size => Some(Stop::Whole),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Some(Stop::Replaced),
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                Some(store_fault(&error).map_or_else(|| Stop::Broken(error.to_string()), Stop::Unreachable))
            }
            _ => Some(Stop::Cut),
        };
        self.buffer = buffer.into();
    }

    /// Takes the first `length` bytes of the buffer.
    pub fn consume(&mut self, length: usize) {
        self.trail.extend(&self.buffer.split_to(length));
    }

    /// Consumes up to `length` bytes in all, and says whether there were that many. `see` gets each piece as the
    /// start of a text that has a byte more, where there is one.
    pub fn consume_to(&mut self, length: u64, mut see: impl FnMut(&[u8], usize)) -> bool {
        while self.trail.length < length {
            let step = (length - self.trail.length).min(BLOCK_BYTES as u64) as usize;
            self.fill(step + 1);
            let step = step.min(self.buffer.len());
            if step == 0 {
                return false;
            }
            see(&self.buffer, step);
            self.consume(step);
        }
        true
    }
}

/// The first four bytes of a stream, and the whole stream again, with any error in its place.
fn peek(mut stream: Stream) -> (Vec<u8>, Stream) {
    let mut magic = Vec::with_capacity(4);
    let error = stream.by_ref().take(4).read_to_end(&mut magic).err();
    (magic.clone(), Box::new(Cursor::new(magic).chain(Failing(error)).chain(stream)))
}

/// A stream that gives its error, if it has one, and then ends.
struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

struct Counted<R> {
    inner: R,
    count: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        self.count.fetch_add(read as u64, Relaxed);
        Ok(read)
    }
}
