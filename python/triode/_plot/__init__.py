"""What `triode plot` runs."""
