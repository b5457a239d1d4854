"""From a photo to a PixelMap. Arrays in, arrays out."""
