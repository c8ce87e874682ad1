"""What is particular to source code: languages, licences, repositories, and the files that are not worth keeping."""
