"""From the objects of each frame to one record for each real object."""
