"""Finding inputs, naming outputs, and running one job a file."""
