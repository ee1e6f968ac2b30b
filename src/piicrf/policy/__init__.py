"""What gets masked: rules, allow-lists, and what is private."""
