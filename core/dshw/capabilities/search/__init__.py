"""Ranks entries for a query, in English, in Chinese and across the two."""
