"""Photos, labels, model files and the output folder."""
