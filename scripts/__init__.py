"""Benchmarks and checks against other engines."""
