"""Loads the node with tuned machine code, to measure its memory and its cores."""
