"""From a syntax tree to typed terms and searches. Sees column types, never rows."""
