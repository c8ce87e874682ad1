"""The DataFrame logic behind the jobs. A subject has the same name here as under `udfs`."""
