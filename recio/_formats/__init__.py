"""A reader for each format, which gives the parts of a data set; and RecordWriter."""
