"""What `detect` and `count` write."""
