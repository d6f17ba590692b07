"""Terms and summaries without holes, straight from the rows."""
