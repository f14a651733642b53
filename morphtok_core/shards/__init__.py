"""Token shards: their formats, the shuffle, the manifest and verification."""
