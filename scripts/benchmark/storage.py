"""What queries cost in bytes and blocks: with a cold page cache, and before and after re-sorting."""

import json
import os
import resource
import statistics

from .engines import Ciss

BYTES_PER_INPUT_BLOCK = 512


def bytes_read() -> int:
    """What the child processes that have ended read from disk."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock * BYTES_PER_INPUT_BLOCK


def cold_reads(ciss: Ciss, statements: list[str]) -> str:
    """Runs each statement at ±1% with none of the table in memory. Linux only."""
    files = list((ciss.database / "ledger").glob("*.seg"))
    size = sum(file.stat().st_size for file in files)
    shares, times = [], []
    for sql in statements:
        for file in files:
            with file.open("rb") as opened:
                os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        before = bytes_read()
        times.append(ciss.answers([sql], "--within", "1%")[0]["elapsed_ms"])
        shares.append((bytes_read() - before) / size)
    return (
        f"Cold, a query read {statistics.geometric_mean(shares):.2%} of the table's {size / 1e9:.1f} GB "
        f"(geometric mean; at most {max(shares):.2%}), in {statistics.geometric_mean(times):.0f} ms.\n"
    )


def reclustering(ciss: Ciss, seen: list[str], unseen: list[str]) -> str:
    """Re-sorts for some statements, and counts the blocks that others like them read."""

    def blocks(*options: str) -> int:
        return sum(answer["blocks_read"] for answer in ciss.answers(unseen, *options))

    before = blocks("--within", "1%"), blocks()
    (ciss.database / "ledger" / "ciss.usage").unlink(missing_ok=True)
    ciss.answers(seen, "--within", "1%")
    done = json.loads(ciss.command("compact", "ledger", "--recluster", "--format", "json"))
    after = blocks("--within", "1%"), blocks()
    return (
        f"Re-sorted by {', '.join(done['cluster_by'])}{' (interleaved)' if done['interleaved'] else ''}, queries read "
        f"{before[0] / after[0]:.1f} times fewer blocks at ±1% and {before[1] / after[1]:.1f} times fewer exactly. "
        f"{done['expected_gain']:.1f} was expected.\n"
    )
