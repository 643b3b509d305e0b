"""Making a project: its dvc.yaml, its params and its raw data."""
