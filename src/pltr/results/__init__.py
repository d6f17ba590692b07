"""What statements give back."""
