"""Writing, reading and verifying token shards."""
