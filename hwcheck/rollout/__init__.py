"""The controller's side of a rollout, for the playbooks' action plugins."""
