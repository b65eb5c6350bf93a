"""The largest inputs that dtk takes. They are far above real use, and checked before any work."""

MAX_FRAMES = 2_000_000  # in one utterance: five and a half hours at 10 ms
MAX_DIMENSION = 100_000  # of a feature vector
MAX_OBJECT_BYTES = 2**31 - 1  # of one matrix, graph or lattice
MAX_TOKEN_BYTES = 4096  # of a key or a token
MAX_TEXT_STATES = 10_000_000  # in a graph or lattice in text form
