//! The bucket sources: S3 against a real server, and GCS against a mock.

mod connection;
mod gcs;
mod google;
mod loopback;
mod minio;
mod resuming;
mod s3;
mod settings;
