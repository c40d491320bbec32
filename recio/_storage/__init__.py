"""Where bytes live: files that are read, and files that are written all or nothing."""
