"""Reads a Parquet file's rows as JSON objects would be. It needs the `parquet` extra."""

from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from verdict_client.workspace.cases.written import NumberedObject, without_absent_keys
from verdict_shared.documents.problems import ProblemReport

MAX_ROWS = 10_000_000
MAX_UNPACKED_BYTES = 1_000_000_000  # of one row group

_MAX_BATCH_ROWS = 1024
_BYTES_PER_VALUE = 4
_PANDAS_INDEX = "__index_level_"  # which a CSV has as a column without a name


def read_parquet(file: IO[bytes], report: ProblemReport) -> Iterator[NumberedObject]:
    """Each row, with its number."""
    try:
        yield from enumerate(_records(pq.ParquetFile(file), report), start=1)
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        report.stop(f"cannot be read as Parquet: {str(error)[:200]}")


def _records(file: pq.ParquetFile, report: ProblemReport) -> Iterator[dict[str, Any]]:
    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    if sum(group.num_rows for group in groups) > MAX_ROWS:
        report.stop(f"has more than the limit of {MAX_ROWS:,} rows; split it")
    largest = max([1, *(group.total_byte_size for group in groups)])
    if any(_unpacked_size(group) > MAX_UNPACKED_BYTES for group in groups):
        report.stop(f"a row group unpacks to over the limit of {MAX_UNPACKED_BYTES // 10**6:,} MB; write smaller ones")
    names = file.schema_arrow.names
    if len(set(names)) < len(names):
        report.stop(f"two columns are named {Counter(names).most_common(1)[0][0][:100]!r}; rename one")
    kept = [field for field in file.schema_arrow if not field.name.startswith(_PANDAS_INDEX)]
    # A 32-bit float goes by way of its text, or 0.1 would become 0.10000000149.
    first, second = (pa.schema([_retyped(field, to) for field in kept]) for to in (pa.string(), pa.float64()))
    # A value that rows share is stored once, so any row may be as large as its whole group.
    for batch in file.iter_batches(min(_MAX_BATCH_ROWS, MAX_UNPACKED_BYTES // largest), use_threads=False):
        converted = batch.select(first.names).cast(first, safe=False).cast(second)
        yield from map(without_absent_keys, converted.to_pylist(maps_as_pydicts="strict"))


def _unpacked_size(group: pq.RowGroupMetaData) -> int:
    """A run of equal values is stored in a few bytes, so the values are counted too."""
    values = sum(group.column(index).num_values for index in range(group.num_columns))
    return int(max(group.total_byte_size, _BYTES_PER_VALUE * values))


def _retyped(field: pa.Field, for_float32: pa.DataType) -> pa.Field:
    """With types that Python has: no 32-bit floats, and no nanoseconds."""
    kind = field.type
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct([_retyped(each, for_float32) for each in kind]))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return field.with_type(pa.large_list(_retyped(kind.value_field, for_float32)))
    if pa.types.is_timestamp(kind):
        return field.with_type(pa.timestamp("us", kind.tz))
    in_microseconds = {pa.time64("ns"): pa.time64("us"), pa.duration("ns"): pa.duration("us")}
    return field.with_type(for_float32 if kind == pa.float32() else in_microseconds.get(kind, kind))
