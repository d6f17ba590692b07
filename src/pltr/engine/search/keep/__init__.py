"""The filters of `keep`."""
