"""The statuses of libreins as exceptions."""

from typing import NoReturn

_INPUT, _MEMORY = 1, 2


class Error(Exception):
    """The job could not go on, for example on NaN logits."""


class InputError(Error, ValueError):
    """A bad option, script or argument. `line` and `column` count from 1, and are 0 if unknown."""

    def __init__(self, message: str, line: int = 0, column: int = 0) -> None:
        super().__init__(f"line {line}, column {column}: {message}" if line else message)
        self.message = message
        self.line = line
        self.column = column

    def __reduce__(self) -> tuple[type, tuple[str, int, int]]:
        return type(self), (self.message, self.line, self.column)


def fail(status: int, message: str, line: int, column: int) -> NoReturn:
    """The extension module raises its errors through this."""
    if status == _INPUT:
        raise InputError(message, line, column)
    if status == _MEMORY:
        raise MemoryError
    raise Error(message)
