"""Tests of the installed `ciss` package."""
