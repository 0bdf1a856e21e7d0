"""The server's end of sync: who may call, what they send, and what is wanted of them."""
