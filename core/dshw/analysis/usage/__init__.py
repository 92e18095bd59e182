"""Tokens and cost over many sessions."""
