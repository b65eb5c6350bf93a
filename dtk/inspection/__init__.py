"""Reports, pictures and descriptions of files."""
