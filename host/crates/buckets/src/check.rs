//! The connection test.

use object_store::GetRange;
use object_store::list::PaginatedListOptions;
use tailrace_model::{Error, ErrorKind, Object, Result};

use crate::failure::Failure;
use crate::refusal::Action;
use crate::store::Store;
use crate::{download, listing};

pub const STEPS: [&str; 3] = ["credentials", "list", "read"];
/// Enough keys to get past the folder markers that come first.
const SAMPLE: usize = 100;

pub async fn run(store: &Store, step: &str) -> Result<String> {
    let unlisted = |failure| store.explain(&failure, Action::List, "");
    match step {
        "credentials" => match sample(store).await {
            // A server says what a key may not do only once it knows the key.
            Err(failure @ Failure::Refused(_)) if unlisted(failure.clone()).kind == ErrorKind::Permission => Ok(()),
            outcome => outcome.map(drop).map_err(unlisted),
        }
        .map(|()| "the server accepts the credentials".into()),
        "list" => sample(store).await.map(|_| format!("{} can be listed", store.place(""))).map_err(unlisted),
        "read" => match sample(store).await.map_err(unlisted)? {
            Some(object) => read(store, &object).await,
            None => Ok("not tried: no object was found to read".into()),
        },
        _ => Err(Error::bug(format!("a bucket's test has no step {step:?}"))),
    }
}

/// One of the first objects in the bucket that has a byte to read.
async fn sample(store: &Store) -> Result<Option<Object>, Failure> {
    match listing::page(store, "", PaginatedListOptions { max_keys: Some(SAMPLE), ..Default::default() }).await {
        Ok(page) => Ok(page.objects.into_iter().find(|object| object.size > 0)),
        // It matters only to a pipeline whose folder holds it.
        Err(Failure::OddKey(_)) => Ok(None),
        Err(failure) => Err(failure),
    }
}

async fn read(store: &Store, object: &Object) -> Result<String> {
    let first_byte = || download::request(store, object, Some(GetRange::Bounded(0..1)));
    match store.retrying(Action::Read, first_byte).await {
        Ok(_) => Ok(format!("{} can be read", store.place(&object.key))),
        Err(failure) if failure.is_gone() => Ok(format!("not tried: {} has just changed", store.place(&object.key))),
        Err(failure) => Err(store.explain(&failure, Action::Read, &object.key)),
    }
}
