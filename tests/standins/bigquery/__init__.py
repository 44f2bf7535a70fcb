"""A BigQuery stand-in: a front that enforces the real service's rules, before the local-bigquery engine."""
