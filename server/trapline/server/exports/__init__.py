"""The data in the formats that others read, each made as a stream of bytes."""
