"""Reading and writing dvc.yaml, its lock and params.yaml."""
