"""`python -m benchmarks [NAME...]` runs each module here that has `run()`, or those named.

A module's `run()` returns False if numbers disagree or a required figure is missed.
"""

import argparse
import importlib
import os
import pkgutil
import platform
import sys

import benchmarks


def main() -> int:
    found = [each.name for each in pkgutil.iter_modules(benchmarks.__path__)]
    names = [name for name in found if name not in ("__main__", "peers", "support")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    asked = parser.parse_args().names
    if unknown := sorted(set(asked) - set(names)):
        parser.error(f"no benchmark {', '.join(unknown)}; there are {', '.join(names)}")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    failed = []
    for name in asked or names:
        module = importlib.import_module(f"benchmarks.{name}")
        if hasattr(module, "run"):
            print(f"\n== {name}", flush=True)
            if module.run() is False:
                failed.append(name)
    if failed:
        print(f"\nFailed: {', '.join(failed)}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
