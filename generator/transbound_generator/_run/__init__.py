"""Running a build with Dask, locally or on Slurm."""
