"""An output folder: who may write to it, and how its published files change."""
