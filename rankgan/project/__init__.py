"""Making a project around a user's data, and adding to it."""
