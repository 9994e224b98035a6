"""Attention's work as blocks of query lines by KV tokens, and its division among the cores."""
