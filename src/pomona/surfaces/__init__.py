"""From organized points to planes, spheres, cylinders and smooth patches."""
