"""What users set, checked as it comes in."""
