"""Whether energy can be read and is plausible, for the areas `energy` and `metrics`."""
