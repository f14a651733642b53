"""List what users' programs may rely on, a fact a line, for tests/released/ to hold us to.

\b
python scripts/release/list_surface.py > tests/released/VERSION/surface.txt
"""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import click

import morphtok
from morphtok_core import Tokenizer
from morphtok_core.lm.dataset import TokenWindows, WindowSampler
from morphtok_core.lm.recipe import Recipe
from morphtok_jobs import cli
from morphtok_jobs.dataframes import tokenize_dataframe
from morphtok_jobs.settings import Settings


def command_line() -> Iterator[str]:
    context = click.Context(cli.morphtok)
    for name in cli.morphtok.list_commands(context):
        yield f"morphtok {name}"
        command = cli.morphtok.get_command(context, name)
        for parameter in command.params if command else ():
            is_flag = isinstance(parameter, click.Option)
            for spelling in parameter.opts + parameter.secondary_opts if is_flag else ["ARGUMENT"]:
                yield f"morphtok {name} {spelling}"


def settings() -> Iterator[str]:
    for title, model in (("setting", Settings), ("recipe", Recipe)):
        for key, field in model.model_fields.items():
            yield f"{title} {key}" + ("" if field.is_required() else f" = {field.default!r}")


def library() -> Iterator[str]:
    for name, member in inspect.getmembers(Tokenizer):
        if not name.startswith("_"):
            yield from _call(member) if callable(member) else [f"Tokenizer.{name}"]
    for function in (tokenize_dataframe, TokenWindows, WindowSampler):
        yield from _call(function)


def package() -> Iterator[str]:
    for name in morphtok.__all__:
        yield f"from morphtok import {name}"
        if inspect.isfunction(member := getattr(morphtok, name)):
            yield from (f"morphtok.{fact}" for fact in _call(member))


def _call(function: Callable[..., Any]) -> Iterator[str]:
    """A line for each parameter, so that a later release can add one."""
    yield function.__qualname__
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        where = "by name" if parameter.kind is parameter.KEYWORD_ONLY else f"at {place}"
        if parameter.name != "self":
            bare = parameter.replace(annotation=parameter.empty)
            yield f"{function.__qualname__} takes {bare} {where}"


def surface() -> list[str]:
    return list(dict.fromkeys([*command_line(), *settings(), *library(), *package()]))


@click.command(help=__doc__)
def main() -> None:
    print(*surface(), sep="\n")


if __name__ == "__main__":
    main()
