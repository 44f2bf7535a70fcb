//! Tailrace's PostgreSQL source.
