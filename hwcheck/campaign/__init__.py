"""Planning sets of events, running a command through them, and auditing the results."""
