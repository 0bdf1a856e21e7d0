"""What is wrong with the trap, who is told, and what cures are tried."""
