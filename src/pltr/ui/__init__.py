"""The ways in: command line, REPL and notebook."""
