"""The one k-means that every command uses, with its policy and its named constants."""
