"""How the bundled heads are made from the public data sets."""
