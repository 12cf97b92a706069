"""Proves that a node is fit for measuring, or names the one cause and its fix."""

__version__ = "0.2.0"
