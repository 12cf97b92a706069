"""Compares two campaigns, for `hwcheck diff`."""
