"""What a trap and its server say to each other. docs/protocol.md describes it."""
