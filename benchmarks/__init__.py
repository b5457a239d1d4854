"""Pomona beside its peers. Never imported by the product."""
