//! One open bucket of either service.

use std::io::{self, Read};
use std::sync::Arc;

use object_store::ObjectStore;
use object_store::list::PaginatedListStore;
use tailrace_model::{Bucket, Error, Object, Result, printable};
use tokio::runtime::Handle;

use crate::failure::Failure;
use crate::refusal::{Action, Remedies};
use crate::retry::Retries;
use crate::{check, download, listing};

pub trait Client: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Client for T {}

#[derive(Clone)]
pub struct Store {
    pub client: Arc<dyn Client>,
    /// Such as `s3://lake`.
    address: String,
    remedies: &'static Remedies,
}

impl Store {
    pub fn new(client: impl Client, address: String, remedies: &'static Remedies) -> Self {
        Self { client: Arc::new(client), address, remedies }
    }

    /// How messages name a key or a folder.
    pub fn place(&self, key: &str) -> String {
        format!("{}/{}", self.address, printable(key))
    }

    pub fn explain(&self, failure: &Failure, action: Action, key: &str) -> Error {
        failure.explain(action, self.remedies).within(self.place(key))
    }

    /// Makes a request, again if it meets a passing fault.
    pub async fn retrying<T, F>(&self, action: Action, request: impl Fn() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let mut retries = Retries::default();
        loop {
            match request().await {
                Err(failure) if retries.wait(&failure.explain(action, self.remedies)).await => {}
                outcome => return outcome,
            }
        }
    }
}

impl Bucket for Store {
    fn check(&self, step: &str) -> Result<String> {
        Handle::current().block_on(check::run(self, step))
    }

    fn list(&self, folder: &str, deep: bool) -> Result<Vec<Object>> {
        let listed = Handle::current().block_on(listing::all(self, folder, deep));
        listed.map_err(|failure| self.explain(&failure, Action::List, folder))
    }

    fn read(&self, object: &Object) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(download::start(self.clone(), object.clone())))
    }
}
