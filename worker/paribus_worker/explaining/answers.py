"""From a request to its result, with what can be kept for the next."""

from functools import partial
from itertools import chain
from typing import NamedTuple

from interpret_core.engines.base import Checkpoint
from interpret_core.errors import InputError
from interpret_core.methods.counterfactuals.few_rows import RowAdviser
from interpret_core.methods.counterfactuals.schemas import CounterfactualsParams
from interpret_core.methods.shapley.few_rows import RowExplainer
from interpret_core.methods.shapley.result import ShapleyResult
from paribus.schemas.explanations import ExplanationRequest, too_many_bytes
from paribus.schemas.problems import Unavailable
from paribus.schemas.records import Fields, Model
from paribus_worker.context import Context
from paribus_worker.explaining.own_predictions import check_own_predictions
from paribus_worker.explaining.rows import RowReader
from paribus_worker.inputs import GivenModel, Inputs, with_text
from paribus_worker.runtimes.endpoints.faults import Outage
from paribus_worker.runtimes.endpoints.servers import Servers

# Redis drops a subscriber for which 32 MB wait.
_MOST_BYTES = 8 * 2**20
# With so few outputs, the texts of a result are a small multiple of those of its request.
_FEW_OUTPUTS = 4


class _Warm(NamedTuple):
    explainer: RowExplainer | RowAdviser
    reader: RowReader
    text_columns: set[str]
    hashes: dict[str, str]


def answer(context: Context, request: ExplanationRequest, checkpoint: Checkpoint) -> str:
    subject = request.model_dump_json(exclude={"rows", "predictions"})
    try:
        tenant = (stored := _record(context, request.model))["tenant"]
        with Servers(context.endpoints, context.settings, None, tenant, checkpoint) as servers:
            prepare = partial(_prepare, context, request, stored, servers, checkpoint)
            # A server may have been given another model since the last request.
            is_served = Model.from_fields(stored).endpoint is not None
            warm = prepare()[0] if is_served else context.loader.kept(subject, prepare)
            rows = with_text(warm.reader.read(request.rows), warm.text_columns)
            model, columns = warm.explainer.model, warm.explainer.columns
            checks = check_own_predictions(request, model, columns, rows)
            result = warm.explainer.explain(rows, checkpoint)
            warnings = [*result.warnings, *servers.notices()]
    except Outage as outage:
        raise Unavailable(f"{outage.reason} Try again when it runs.") from None
    if isinstance(result, ShapleyResult) and _fewest_bytes(result) > _MOST_BYTES:
        raise too_many_bytes(_MOST_BYTES)
    added = {**warm.hashes, "warnings": warnings, "prediction_checks": checks}
    text = result.model_copy(update=added).model_dump_json()
    if len(text) > _MOST_BYTES:
        raise too_many_bytes(_MOST_BYTES)
    return text


def _fewest_bytes(result: ShapleyResult) -> int:
    """Bound the JSON from below, without building it. Each output repeats names and cells."""
    n_outputs, n_rows = len(result.attributions), len(result.attributions[0].rows)
    size = len("0.0,") * n_outputs * n_rows * len(result.features)
    if n_outputs > _FEW_OUTPUTS:
        for reasons in chain.from_iterable(one.reasons for one in result.attributions):
            size += sum(len(one.feature) + len(str(one.value)) for one in reasons)
            if size > _MOST_BYTES:
                break
    return size


def _prepare(
    context: Context,
    request: ExplanationRequest,
    stored: Fields,
    servers: Servers,
    checkpoint: Checkpoint,
) -> tuple[_Warm, int]:
    dataset = _record(context, request.reference)
    record, opened = Model.from_fields(stored), context.loader.opened(stored)
    given = context.loader.table(dataset)
    inputs = Inputs(
        {"model": GivenModel.stored(opened.model, record)},
        {"reference": given},
        (request.target, request.weight, None, None),
    )
    reference, limits = inputs.sources["reference"], context.settings.work_limits
    model = servers.connect(opened.model, record, reference)
    explainer: RowExplainer | RowAdviser
    if isinstance(request.params, CounterfactualsParams):
        explainer = RowAdviser(model, reference, request.params, limits, checkpoint)
    else:
        explainer = RowExplainer(model, reference, request.params, limits, checkpoint)
    reader = RowReader(given.table, explainer.columns)
    warm = _Warm(explainer, reader, inputs.text_columns, inputs.hashes)
    # It holds the model for as long as it is kept itself.
    return warm, explainer.n_bytes + opened.size


def _record(context: Context, record_id: str) -> Fields:
    if found := context.jobs.fields(record_id):
        return found
    raise InputError("not_found", f"{record_id} has just been deleted. Upload it again.")
