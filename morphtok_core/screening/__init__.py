"""Tests of a document beyond its own fields: its URL, what it quotes, and what it resembles."""
