"""What a task reads, a file's identity, and doing a piece of work once."""
