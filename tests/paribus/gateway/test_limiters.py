import asyncio
import gzip
from types import SimpleNamespace

import pytest

from interpret_core.limits import Limits
from interpret_core.tables import ReadOptions
from paribus.gateway.limiters import Limiter, Limiters
from paribus.gateway.registration import convert_table


def test_tenants_are_served_alternately():
    async def served_in_order():
        limiter, served = Limiter(1), []
        await asyncio.gather(*(limiter.run(who, served.append, who) for who in "aaaaabbc"))
        return "".join(served)

    assert asyncio.run(served_in_order()) == "abcabaaa"


@pytest.mark.parametrize(("n_rows", "waits"), [(3, False), (200_000, True)])
def test_only_a_large_table_waits_for_large_ones_however_small_its_file(tmp_path, n_rows, waits):
    file = tmp_path / "upload"
    file.write_bytes(gzip.compress(b"a,b\n" + (b"1," + b"x" * 99 + b"\n") * n_rows))

    async def convert_while_full():
        limiters, settings = Limiters(), SimpleNamespace(file_limits=Limits())
        call = SimpleNamespace(
            tenant="a", services=SimpleNamespace(limiters=limiters, settings=settings)
        )
        async with limiters.large_tables.admit("b"), limiters.large_tables.admit("b"):
            work = asyncio.create_task(convert_table(call, file, tmp_path / "t", ReadOptions()))
            while not (work.done() or limiters.large_tables._places.statistics().tasks_waiting):
                await asyncio.wait([work], timeout=0.01)
            assert work.done() != waits
        return await work

    assert asyncio.run(convert_while_full())["n_rows"] == n_rows
