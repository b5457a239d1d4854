"""How well results agree with labels. Arrays in, numbers out."""
