import sys

from benchmarks.wide import run

sys.exit(not run(*sys.argv[1:]))
