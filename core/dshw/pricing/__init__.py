"""Usage arithmetic, dated prices and currencies."""
