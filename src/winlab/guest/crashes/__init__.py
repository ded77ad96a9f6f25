"""Finds the processes of a step that die of an exception, however deep they are and whoever ignores it.

The step's job object tells of every exit. The stack and a minidump take a debugger. Wine starts
one only once a process has crashed. Windows lets administrators alone arrange that, so there the step runs
under one from the start.
"""

MOST_FRAMES = 64  # of one stack
