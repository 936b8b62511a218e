"""The Python functions that the extension calls, for rare arguments and to word its refusals."""

from types import SimpleNamespace

from ndcopy import _core
from ndcopy._batch import as_pair, raise_for_entry, require_batch
from ndcopy._description import read_only
from ndcopy._dtypes import as_dtype, element_of, require_copyable
from ndcopy._errors import bad_type, error_for
from ndcopy._fill import as_number, as_record
from ndcopy._frameworks import current_streams
from ndcopy._host_arrays import require_whole_records
from ndcopy._indices import (
    as_axis,
    as_index_array,
    bad_indices,
    require_ranges_fit,
    room_for_mask,
    true_places,
    unequal_extents,
    unequal_ranks,
)
from ndcopy._options import as_coefficient, as_count, as_factor, unknown_option
from ndcopy._pending import start_poller
from ndcopy._readers import choose_reader
from ndcopy._streams import as_stream_argument, native_stream

__all__ = [
    "as_axis",
    "as_coefficient",
    "as_count",
    "as_dtype",
    "as_factor",
    "as_index_array",
    "as_number",
    "as_pair",
    "as_record",
    "as_stream_argument",
    "bad_indices",
    "bad_type",
    "choose_reader",
    "current_streams",
    "element_of",
    "error_for",
    "native_stream",
    "raise_for_entry",
    "read_only",
    "require_batch",
    "require_copyable",
    "require_ranges_fit",
    "require_whole_records",
    "room_for_mask",
    "start_poller",
    "true_places",
    "unequal_extents",
    "unequal_ranks",
    "unknown_option",
]

# The extension gets a copy, because the interpreter empties each module as it exits.
_core.set_helpers(SimpleNamespace(**{name: globals()[name] for name in __all__}))
