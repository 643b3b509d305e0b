"""What is measured on a trained model, and the files that hold it."""
