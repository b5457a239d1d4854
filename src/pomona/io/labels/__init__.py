"""Readers for the label formats."""
