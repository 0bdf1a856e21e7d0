"""Names of insects: how they are spelt, how they nest, and which are found in a region."""
