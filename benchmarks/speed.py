"""The benchmarks, as Markdown tables. By default: commands and calls."""

import argparse
from importlib import import_module

from threadpoolctl import threadpool_limits

PARTS = {
    "calls": "whole pipeline calls against dpotrf; name cases to run only those",
    "marginal": "the same with the GP marginalised, and its set-up; name cases to run only those",
    "scans": "whole scans, cold and warm; name cases to run only those",
    "dark_energy": "a user's model of dark energy, in a pipeline and in a batch",
    "commands": "start-up, set-up, memory and the sniagp commands",
    "scale": "mock surveys of 5000 and 16,570 supernovae, or of the sizes named (an hour, 12 GB)",
    "others": "the standard library and scikit-learn, side by side with ours (needs CSL_DIR)",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "part", nargs="?", choices=PARTS, help="\n".join(f"{k}: {v}" for k, v in PARTS.items())
    )
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--default-threads", action="store_true", help="for calls: leave BLAS as it is")
    options = parser.parse_args()
    # Commands go first, because a child's peak memory starts from this process's.
    for name in [options.part] if options.part else ["commands", "calls"]:
        part = import_module(name)
        with threadpool_limits(None if options.default_threads else 1):
            part.main(*([options.cases] if options.cases else []))


if __name__ == "__main__":
    main()
