"""Any Hugging Face tokenizer as an encoding."""
