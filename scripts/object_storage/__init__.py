"""Measures queries on object storage, against a real server on loopback."""
