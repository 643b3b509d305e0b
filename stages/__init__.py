"""One thin Typer command a file: parse, validate, call the library."""
