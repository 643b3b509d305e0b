"""Tables, figures, claims and pages, built from run outputs alone."""
