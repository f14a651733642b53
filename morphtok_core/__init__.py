"""The morphtok library."""
