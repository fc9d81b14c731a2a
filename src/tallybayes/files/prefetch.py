"""Working ahead of a consumer."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor


def prefetch[Item](items: Iterator[Item], steps: int = 1) -> Generator[Item]:
    """`items`, with the next few being made in another thread while this one is used."""
    pool = ThreadPoolExecutor(1, "tallybayes-read")
    try:
        coming = deque(pool.submit(next, items, None) for _ in range(steps))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)
        if isinstance(items, Generator):
            items.close()
