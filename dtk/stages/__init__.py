"""One function per stage command: tables in, tables out."""
