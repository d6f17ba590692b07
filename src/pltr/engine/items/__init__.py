"""What may fill a hole: the items of a search, and their numbers."""
