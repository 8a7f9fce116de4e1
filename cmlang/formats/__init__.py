"""Other tools' files: each is read into a MapFile, and written from one."""
