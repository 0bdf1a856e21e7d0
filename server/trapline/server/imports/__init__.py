"""Photos counted on the server: imported ones, and held frames that are processed again."""
