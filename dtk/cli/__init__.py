"""The command line, generated from the functions in dtk.stages and dtk.steps."""
