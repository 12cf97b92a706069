"""All that needs third-party packages. The single file leaves it out; load it with `optional`."""
