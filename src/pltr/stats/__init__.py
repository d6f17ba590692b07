"""Statistics on arrays of summaries: one element per candidate."""
