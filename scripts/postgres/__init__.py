"""Real clients against `ciss serve --postgres`."""
