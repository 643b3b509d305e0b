"""Users' files of text, captions and tables, read into records."""
