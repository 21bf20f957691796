"""sniagp compare: chains side by side."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

from sniagp.analysis.summary import Summary
from sniagp.chains.posterior import Posterior
from sniagp.chains.read import read_posterior, short_name
from sniagp.chains.summaries import as_sampled, bayes_factors, hides_parameters, rebuilt
from sniagp.errors import InputError
from sniagp.options import refuse_unknown
from sniagp.report.cells import Cell, Mixed
from sniagp.report.choice import by_name, for_comparison
from sniagp.report.contours import write_contours
from sniagp.report.namesakes import chosen, told_apart
from sniagp.report.style import is_drawable, paper_style, plain
from sniagp.report.summaries import comparison


def _labels(chains: list[Posterior], options: Namespace) -> list[str]:
    stems = [short_name(chain.path) for chain in chains]
    labels = options.labels or (stems if len(set(stems)) == len(stems) else [str(x.path) for x in chains])
    if len(labels) != len(chains):
        raise InputError(f"--labels gives {len(labels)} names for {len(chains)} chains.")
    for text in (*labels, options.caption) if options.math else ():
        if text.count("$") % 2 or (text in labels and not is_drawable(text)):
            raise InputError(
                f"--math cannot typeset {text}. Pair the dollar signs, and use only matplotlib's commands."
            )
    return labels


def _against(words: list[str], paths: list[Path], labels: list[str]) -> list[int]:
    """For each chain, the index of the one that its Bayes factor is against."""
    if len(words) not in (1, len(paths)):
        raise InputError(
            f"--against names {len(words)} chains. Give one, or one for each of the {len(paths)}."
        )
    known: dict[str, int] = {}
    for names in (labels, paths, range(1, len(paths) + 1)):
        for index, name in enumerate(names):
            known.setdefault(str(name), index)
    words = [word if word in known else str(Path(word)) for word in words]
    refuse_unknown(words, known, "chain for --against:")
    return [known[word] for word in words] * (len(paths) // len(words))


def _summaries(chains: list[Posterior], labels: list[str], options: Namespace) -> list[Summary]:
    """A chain's model is rebuilt only on request, since that needs its files and runs its modules."""
    summaries = []
    for chain, label in zip(chains, labels):
        summary = as_sampled(chain)
        lacks = any(name.lower() not in by_name([summary]) for name in options.parameters or ())
        if hides_parameters(chain) and (options.recover or lacks):
            summary = rebuilt(chain, curves=False)
        elif hides_parameters(chain) and not options.parameters:
            print(f"{label} integrates out some systematics, which --recover shows.", file=sys.stderr)
        summaries.append(summary)
    return summaries


def run(options: Namespace) -> None:
    chains = [read_posterior(path, options.burn) for path in options.chains]
    labels = _labels(chains, options)
    against = _against(options.against, options.chains, labels) if options.against else None
    factors, notes = bayes_factors(chains, labels, against)
    summaries = told_apart(_summaries(chains, labels, options))
    keys = chosen(summaries, options.parameters) if options.parameters else for_comparison(summaries)

    def cell(text: str) -> Cell:
        return Mixed(text) if options.math and text else text

    table = comparison(
        summaries,
        list(map(cell, labels)),
        keys,
        factors,
        list(map(cell, notes)),
        form=options.format,
        title=cell(options.caption),
        intervals=options.intervals,
    )
    print(table, flush=True)
    if keys:
        legends = dict(enumerate((text, text if options.math else plain(text)) for text in labels))
        directory = options.output or chains[0].path.parent
        with paper_style(), redirect_stdout(sys.stderr):  # standard output is the table alone, ready to paste
            write_contours(summaries, legends, keys, directory / "compare", panel=True)
