"""Axes, metadata and history: what every dataset carries."""
