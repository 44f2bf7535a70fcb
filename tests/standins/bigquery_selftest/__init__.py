"""Checks that the BigQuery front enforces its rules, since a lax one would let a wrong connector pass."""
