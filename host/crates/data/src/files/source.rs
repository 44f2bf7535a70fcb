//! A source of files: its store, and its settings once checked.

use std::sync::Arc;

use encoding_rs::Encoding;
use tailrace_model::{Bucket, Error, FileFormat, Files, Result, printable};

use super::local::Local;
use super::names;
use super::objects::Objects;
use super::store::{Listing, Store};

/// Everything that reading one of a source's files needs.
pub struct Source {
    pub(super) store: Box<dyn Store>,
    pub(super) format: Option<FileFormat>,
    pub(super) delimiter: Option<u8>,
    /// The encoding of text with no byte-order mark, unless that is UTF-8.
    pub(super) encoding: Option<&'static Encoding>,
}

impl Source {
    /// Fails if a setting can't be used.
    pub fn new(files: &Files, bucket: Option<&Arc<dyn Bucket>>) -> Result<Self> {
        Ok(Self {
            store: match bucket {
                Some(bucket) => Box::new(Objects::new(files, bucket.clone())?),
                None => Box::new(Local::new(files)?),
            },
            format: files.format,
            delimiter: files.delimiter.map(delimiter).transpose()?,
            encoding: files.encoding.as_deref().map(encoding).transpose()?.filter(|&found| found != encoding_rs::UTF_8),
        })
    }

    /// The files, in the order in which they are read.
    pub fn list(&self) -> Result<Listing> {
        let mut listing = self.store.list()?;
        names::sort(&mut listing.entries);
        Ok(listing)
    }
}

/// The text encoding that a label names.
pub fn encoding(label: &str) -> Result<&'static Encoding> {
    // People write `latin-1`, which the Encoding Standard knows only as `latin1`.
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    known(label).or_else(|| known(&label.replace('-', ""))).ok_or_else(|| {
        Error::config(format!("`{}` is not a known `encoding`", printable(label)))
            .remedy("Give a label such as \"windows-1252\", \"utf-16le\", \"shift_jis\" or \"gbk\".")
    })
}

/// The byte of a character that can separate fields.
pub fn delimiter(character: char) -> Result<u8> {
    match u8::try_from(character) {
        Ok(byte) if byte.is_ascii() && !matches!(byte, b'"' | b'\n' | b'\r') => Ok(byte),
        _ => Err(Error::config(format!("{character:?} can't separate fields"))
            .remedy("Give one ASCII character other than a quote or a line end.")),
    }
}
