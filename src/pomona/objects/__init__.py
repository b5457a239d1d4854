"""From a PixelMap to measured Objects. Arrays in, arrays out."""
