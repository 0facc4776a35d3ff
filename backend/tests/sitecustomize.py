"""Python runs this as it starts, in each process that a test gives this folder as PYTHONPATH.

The garbage collector takes a third of the time of a short process that imports CrewAI: it walks
CrewAI's objects again and again during the import, and then at the exit.
"""

import atexit
import gc

gc.set_threshold(50_000)
atexit.register(gc.freeze)
