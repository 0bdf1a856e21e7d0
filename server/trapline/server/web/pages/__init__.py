"""The pages. Each shows what a route of the JSON API gives."""
