"""Scripts that time one library each, in a Python that has it.

Each takes a game, the number of games and the number of threads. For each line of its input it
plays random moves for a moment and prints the steps a second. Choosing the moves is not timed.
"""
