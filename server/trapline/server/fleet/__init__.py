"""How each trap is doing, and telling people when it needs them."""
