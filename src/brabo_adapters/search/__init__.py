"""Search indexes, and the embedders that make them hybrid."""
