"""How many colours an image needs."""
