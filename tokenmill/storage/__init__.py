"""Files on disk, S3, HDFS and the web; model files; locks."""
