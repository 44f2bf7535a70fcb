//! Tailrace's S3 and Google Cloud Storage sources.
//!
//! `object_store` words and signs the requests. They leave through the same egress as a connector's, and are retried
//! and explained here.

mod check;
mod download;
mod failure;
mod gcs;
mod listing;
mod refusal;
mod retry;
mod s3;
mod settings;
mod store;
mod transport;

pub use gcs::GCS;
pub use s3::S3;
