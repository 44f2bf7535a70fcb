//! Tailrace's S3 and Google Cloud Storage sources.
