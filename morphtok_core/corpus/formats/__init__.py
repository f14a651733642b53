"""A reader for each format of file, and the probe that chooses one."""
