"""Written English to spoken English."""
