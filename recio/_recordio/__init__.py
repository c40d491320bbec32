"""The file formats: .rec, .idx, .rix and class names (docs/formats.md)."""
