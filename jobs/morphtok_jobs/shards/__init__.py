"""The shard job: from a corpus and a tokenizer to shards."""
