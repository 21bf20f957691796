"""The sniagp command. Each subcommand imports what it needs when it runs, so that --help is instant."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from sniagp.defaults import BURN
from sniagp.errors import InputError, out_of_memory

_COSMOLOGY = {"hubble": 73.5, "omega_m": 0.33, "omega_k": 0.0, "w": -1.0, "wa": 0.0}
_BURN_HELP = "share of an MCMC chain to drop from its start (default: %(default)s)"


def _add_simulate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "output", type=Path, metavar="STEM", help="writes STEM.txt, STEM_cov.npy and STEM.ini"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--force", action="store_true", help="replace files that exist")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--dataset", default="pantheon_plus", help="copy this release's redshifts and covariance"
    )
    source.add_argument("--n", type=int, help="or invent a survey of N supernovae")
    parser.add_argument("--cepheids", action="store_true", help="keep the release's Cepheid calibrators")
    truth = parser.add_argument_group("cosmology")
    for name, default in _COSMOLOGY.items():
        truth.add_argument(
            "--" + name.replace("_", "-"), type=float, default=default, help="default: %(default)s"
        )
    truth.add_argument(
        "--model", metavar="FILE", help="a dark-energy model's file or name, in place of w and wa"
    )
    truth.add_argument(
        "--parameter",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="one of that model's parameters, such as w0=-0.9",
    )
    truth.add_argument("--m", type=float, help="default: -19.253, or 0 for distance moduli")
    gp = parser.add_argument_group("planted Gaussian process")
    gp.add_argument("--kernel", help="matern (the default if --sigma is given) or rbf")
    gp.add_argument(
        "--separation", default="redshift", help="redshift, log_redshift, published, sky or a column"
    )
    gp.add_argument("--envelope", default="none", help="gaussian or plateau")
    for name in ("sigma", "d", "nu", "z-w"):
        gp.add_argument(f"--{name}", type=float)
    gp.add_argument("--width", type=float, help="the envelope's w")
    templates = parser.add_argument_group("planted templates")
    templates.add_argument(
        "--template",
        action="append",
        default=[],
        metavar="NAME=MAG",
        help="an amplitude, such as age_drift=0.1, dipole_x=0.02, offset_DES=0.02, or a column's name",
    )
    templates.add_argument("--template-file", metavar="FILE", help="a table of your own shapes")
    templates.add_argument("--z-step", type=float, default=0.1, help="default: %(default)s")


def _add_scan(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "pipeline",
        nargs="?",
        type=Path,
        metavar="PIPELINE.ini | CHAIN",
        help="a pipeline with the supernovae module, or a finished chain (default: DESI DR2 and the CMB)",
    )
    parser.add_argument(
        "--model", metavar="FILE", help="a dark-energy model's file or name, in place of w and wa"
    )
    parser.add_argument(
        "--samples",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="built-in samples, or .ini files with a [supernovae] section; each is scanned on its own",
    )
    parser.add_argument(
        "--chain-sample",
        metavar="NAME",
        help="which supernovae the chain holds, or none, if it does not show that",
    )
    parser.add_argument(
        "--hubble",
        nargs=2,
        type=float,
        metavar=("MEAN", "ERROR"),
        help="the early-universe H0 that calibrated supernovae alone are compared with (default: Planck's)",
    )
    parser.add_argument("--parameters", nargs="+", action="extend", metavar="NAME", help="those to show")
    parser.add_argument("--burn", type=float, metavar="SHARE", help=_BURN_HELP % {"default": BURN})
    parser.add_argument(
        "--variants", type=Path, metavar="FILE", help="default: the shipped pipelines/variants/standard.ini"
    )
    parser.add_argument(
        "--null",
        nargs="*",
        action="extend",
        metavar="NAME=VALUE",
        help="the simpler model (default: w=-1 wa=0 omega_k=0, whichever vary); none for one model",
    )
    for flags, file in ((("-p", "--params"), "pipeline"), (("-v", "--variables"), "values")):
        purpose = f"override the {file} file, as for cosmosis"
        parser.add_argument(
            *flags, nargs="+", action="extend", default=[], metavar="SECTION.NAME=VALUE", help=purpose
        )
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: output/NAME_scan")
    parser.add_argument("--mpi", action="store_true", help="share the work among mpirun's ranks")
    parser.add_argument(
        "--best-fits", action="store_true", help="start every best fit from eight more points"
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sniagp", description="Does your result survive Type Ia supernova systematics?"
    )
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    _add_scan(command("scan", "Does a result survive supernova systematics? Tables and figures."))

    report = command("report", "Table and figures for a chain, or for an evolution or chronometer result.")
    report.add_argument(
        "path",
        type=Path,
        help="a chain of CosmoSIS's or Cobaya's, or the directory that the test sampler saved",
    )
    report.add_argument("--parameters", nargs="+", metavar="NAME", help="those of the triangle")
    report.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: PATH_report")
    report.add_argument("--burn", type=float, default=BURN, help=_BURN_HELP)

    compare = command("compare", "Parameters and evidences of chains side by side, and overlaid contours.")
    compare.add_argument("chains", type=Path, nargs="+", metavar="CHAIN")
    compare.add_argument("--format", choices=("text", "markdown", "latex"), default="text")
    compare.add_argument("--labels", nargs="+", help="one for each chain (default: the files' names)")
    compare.add_argument("--math", action="store_true", help="$...$ in labels and the caption is LaTeX")
    compare.add_argument(
        "--parameters", nargs="+", metavar="NAME", help="default: all but the nuisances; two give one panel"
    )
    compare.add_argument(
        "--against",
        nargs="+",
        metavar="CHAIN",
        help="the label, path or number of the chain that Bayes factors are against, or one for each chain",
    )
    compare.add_argument("--recover", action="store_true", help="also show what was marginalised")
    compare.add_argument("--intervals", action="store_true", help="medians and 68%% intervals, not means")
    compare.add_argument("--caption", default="", help="a title; with latex, makes the table a float")
    compare.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: beside the first chain")
    compare.add_argument("--burn", type=float, default=BURN, help=_BURN_HELP)

    init = command(
        "init",
        "Copy models/, modules/, pipelines/, values/ and priors/ into a directory. Overwrites nothing.",
    )
    init.add_argument("directory", type=Path, metavar="DIR")

    _add_simulate(command("simulate", "Write a mock sample that dataset = custom reads."))
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        import_module(f"sniagp.commands.{options.command}").run(options)
    except (InputError, OSError) as error:
        print(f"sniagp {options.command}: {error}", file=sys.stderr)
        return 1
    except MemoryError as error:
        print(f"sniagp {options.command}: {out_of_memory(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130  # the shell's status for Ctrl-C
    return 0
