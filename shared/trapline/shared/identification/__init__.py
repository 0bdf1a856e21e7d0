"""From crops to taxa: a frozen encoder, and small heads on its embeddings."""
