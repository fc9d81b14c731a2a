"""Working one step ahead of a consumer."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def one_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """`items`, with the next one being made in another thread while this one is used."""
    try:
        with ThreadPoolExecutor(1, "tallybayes-read") as pool:
            item = next(items, None)
            while item is not None:
                coming = pool.submit(next, items, None)
                yield item
                item = coming.result()
    finally:
        if isinstance(items, Generator):
            items.close()
