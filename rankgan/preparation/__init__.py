"""From a user's raw files, or drawn demos, to the folder that training reads."""
