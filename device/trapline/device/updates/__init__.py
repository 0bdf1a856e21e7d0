"""Changes to settings, models and software, each undone unless the trap still works."""
