"""Compares what the user wrote with what the run reads and with what is on disk.

It runs once, on every rank, after the last module's set-up and before CosmoSIS opens its output.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cosmosis import DataBlock, LikelihoodPipeline

from sniagp.log import printed
from sniagp.pipeline.runs import hooks, record
from sniagp.pipeline.runs.dark_energy import check_model, check_parameters
from sniagp.pipeline.runs.fatal import stop
from sniagp.pipeline.runs.ini import listed_likelihoods, samplers
from sniagp.pipeline.runs.marginalised import check_marginalised
from sniagp.pipeline.runs.outputs import prepare_outputs
from sniagp.pipeline.runs.overlap import check_claims, check_likelihoods
from sniagp.pipeline.runs.samplers import check_fisher, check_samplers
from sniagp.pipeline.runs.trial import Run, TrialRun
from sniagp.pipeline.runs.unread_options import check_options
from sniagp.pipeline.runs.unread_values import (
    check_extra_output,
    check_lookalikes,
    check_values,
    unused_notes,
    unused_parameters,
)

logger = logging.getLogger(__name__)

_SECTION = "pipeline"  # in messages


@contextmanager
def _stopping(section: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        stop(section, error)


def _report(notes: Iterable[str]) -> None:
    with printed(_SECTION):
        for note in notes:
            logger.info(note)


def _check_trial(run: Run, block: DataBlock) -> list[hooks.Key]:
    """The checks that need to see the modules at work. Returns the unused parameters."""
    trial = TrialRun.of(run, block)
    check_lookalikes(run, trial.block.keys(), trial.read)
    check_values(run, trial.read)
    notes = list(check_likelihoods(run, trial))
    check_marginalised(run, trial)
    check_fisher(run, trial)
    notes += check_model(run, trial)
    _report([*notes, *check_extra_output(run, trial), *unused_notes(run, trial)])
    unused = unused_parameters(run, trial)
    record.record_trial(
        run.ini, trial.counted, [name for name in map("--".join, unused) if name in run.varied]
    )
    return [key for key in unused if key not in trial.read]


def guard(pipeline: LikelihoodPipeline) -> None:
    run, unread = Run(pipeline, hooks.launch(pipeline)), list[hooks.Key]()
    # The test sampler runs the starting point and only then saves it, so a slow pipeline need not run twice.
    slow = bool(run.foreign) or not all(module.quick for module in run.ours.values())
    wait = run.launch is not None and samplers(run.ini) == ["test"] and slow

    def check_late(block: DataBlock) -> None:
        with _stopping(_SECTION):
            unread.extend(_check_trial(run, block))
            if wait:
                _report(prepare_outputs(run))

    with _stopping(_SECTION):
        _report(check_options(run))
        check_parameters(run)
        if not run.foreign:  # now, so that a misspelt parameter is not merely called missing
            check_lookalikes(run, run.parameters, ())
            check_values(run, ())
        if listed_likelihoods(run.ini) is None:
            check_claims(run.ours)
        check_samplers(run)
        record.record_inputs(pipeline)

    # A pipeline from Python that has no parameters is given its block by the caller.
    block = (
        run.rehearse(pipeline.start_vector()) if not wait and (run.launch or pipeline.parameters) else None
    )
    with _stopping(_SECTION):
        if block is None:
            hooks.after_first_success(pipeline, check_late)
        else:
            unread.extend(_check_trial(run, block))
        if pipeline.do_fast_slow or run.ini.has_option("test", "analyze_fast_slow"):
            hooks.excuse_from_fast_slow(pipeline, lambda: unread)
        if not wait:
            _report(prepare_outputs(run))
