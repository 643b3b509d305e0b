"""`rankgan run`: the stages side by side, on this machine or on Slurm."""
