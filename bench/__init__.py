"""Times dtk beside Kaldi. docs/speed.md gives the method and the results."""
