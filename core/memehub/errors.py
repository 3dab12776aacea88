"""Every failure that memehub expects, each with its exit code."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class MemehubError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""

    exit_code = 1


class UsageError(MemehubError):
    """An option, a data set or a policy is wrong or ambiguous."""

    exit_code = 2


class StoreUnavailableError(MemehubError):
    """A source's database is away, locked or full. The next call tries again."""


class FailedRowsError(MemehubError):
    """The run finished, but some memes could not be processed."""

    exit_code = 3


class MissingComponentError(MemehubError):
    """A component is unknown, not installed or not trained."""

    exit_code = 4


class ModelError(MemehubError):
    """A model folder cannot be opened, written or trusted."""

    exit_code = 5


class ComponentError(MemehubError):
    """A plugin's code raised something unexpected."""


class UnreadableError(MemehubError):
    """One file cannot be seen. It gets an error row and the run goes on."""


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    close = get_close_matches(name, list(choices), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""


def examples(items: Iterable[object], most: int = 5) -> str:
    """The first few items, for a message that has already given their count."""
    texts = [str(item) for item in items]
    shown = ", ".join(text if len(text) <= 120 else f"{text[:120]}…" for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe(error: BaseException) -> str:
    if isinstance(error, MemehubError):
        return str(error)
    return f"{type(error).__name__}: {error}"


@contextmanager
def component_errors(kind: str, name: str) -> Iterator[None]:
    try:
        yield
    except MemehubError:
        raise
    except Exception as error:
        raise ComponentError(f"the {kind} {name} failed: {describe(error)}") from error
