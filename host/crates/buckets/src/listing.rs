//! Lists a folder page by page, and makes sure that nothing is left out or misnamed.

use jiff::Timestamp;
use object_store::ObjectMeta;
use object_store::list::PaginatedListOptions;
use serde::Deserialize;
use tailrace_model::{Error, Object};

use crate::failure::{Failure, garbled};
use crate::refusal::Action;
use crate::store::Store;
use crate::transport::{Document, Listing};

pub struct Page {
    pub objects: Vec<Object>,
    next: Option<String>,
}

/// What the library drops from a page. It strips the slashes from a key's ends, so that a folder marker looks like an
/// empty file, and it takes any XML at all for an empty listing.
#[derive(Deserialize)]
enum Verbatim {
    #[serde(rename_all = "PascalCase")]
    ListBucketResult {
        #[serde(default)]
        contents: Vec<Entry>,
        #[serde(default)]
        is_truncated: bool,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
}

pub async fn all(store: &Store, folder: &str, deep: bool) -> Result<Vec<Object>, Failure> {
    let mut options = PaginatedListOptions { delimiter: (!deep).then(|| "/".into()), ..Default::default() };
    let mut objects = Vec::new();
    loop {
        let page = page(store, folder, options.clone()).await?;
        objects.extend(page.objects);
        match page.next {
            None => return Ok(objects),
            next if next == options.page_token => return Err(garbled("it repeats a page of the listing").into()),
            next => options.page_token = next,
        }
    }
}

pub async fn page(store: &Store, folder: &str, mut options: PaginatedListOptions) -> Result<Page, Failure> {
    options.extensions.insert(Listing);
    let prefix = Some(folder).filter(|folder| !folder.is_empty());
    let request = || async { Ok(store.client.list_paginated(prefix, options.clone()).await?) };
    let page = store.retrying(Action::List, request).await?;
    let Document(document) = page.result.extensions.get().ok_or_else(|| Error::bug("a listing's text was lost"))?;
    let Verbatim::ListBucketResult { contents, is_truncated } =
        quick_xml::de::from_reader(&document[..]).map_err(|_| garbled("it is not a listing"))?;
    let next = page.page_token.filter(|token| !token.is_empty());
    if is_truncated && next.is_none() {
        return Err(garbled("the listing is cut short, with no token for its next page").into());
    }
    let files = contents.into_iter().zip(page.result.objects).filter(|(entry, _)| !entry.key.ends_with('/'));
    Ok(Page { objects: files.map(|(entry, meta)| object(entry.key, meta)).collect::<Result<_, _>>()?, next })
}

fn object(key: String, meta: ObjectMeta) -> Result<Object, Failure> {
    if key != meta.location.as_ref() {
        return Err(Failure::OddKey(key));
    }
    let modified = Timestamp::from_microsecond(meta.last_modified.timestamp_micros()).map_err(garbled)?;
    Ok(Object { key, size: meta.size, modified, tag: meta.e_tag.filter(|tag| !tag.is_empty()) })
}
