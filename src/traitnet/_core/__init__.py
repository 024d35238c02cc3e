"""What any program needs: errors, names, files, compiled code, random streams and workers."""
