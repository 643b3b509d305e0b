"""From records to a vocabulary and splits."""
