"""The duct's models: a detector from the simulator, and a sex classifier from a farm's crops."""
