"""What `recio pack` reads: lists, tables and class folders."""
