"""Checks and measurements of `ciss serve`."""
