"""A cricket duct's batches, their totals and their audits."""
