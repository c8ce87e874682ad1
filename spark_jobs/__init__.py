"""One file for each job, each a spark-submit script. What two jobs share lies in a sub-package."""
