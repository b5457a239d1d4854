"""From Objects to verdicts. Arrays in, arrays out."""
