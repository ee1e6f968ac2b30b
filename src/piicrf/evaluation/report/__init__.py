"""What `piicrf evaluate` measures, and how it shows it. Nothing here is public API."""
