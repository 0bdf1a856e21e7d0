"""Running totals, which let a page cost the same however much the server holds."""
