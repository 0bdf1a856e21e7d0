"""What the trap, the server and the training code all need."""
