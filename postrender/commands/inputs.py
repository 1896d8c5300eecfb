"""Builds the inputs of a render from a command's options and the environment."""

import os

from postrender.config.load import (
    CONFIG_VARIABLE,
    DEFAULT_CONFIG_NAME,
    load_config,
    resolve_config_paths,
)
from postrender.render.context import RenderContext
from postrender.render.plan import RenderPlan


def load_plan(config_paths: list[str], overrides: list[str]) -> RenderPlan:
    """Build the plan of `config_paths`, or of the default config, with `overrides` applied."""
    return RenderPlan(load_config(resolve_config_paths(config_paths), overrides))


def load_optional_plan(config_paths: list[str], overrides: list[str]) -> RenderPlan:
    """Call `load_plan`, with an empty config if neither `config_paths` nor a default exists.

    This is only for commands that render nothing, where a missing config cannot drop objects.
    """
    has_config = (
        config_paths or os.environ.get(CONFIG_VARIABLE) or os.path.lexists(DEFAULT_CONFIG_NAME)
    )
    return load_plan(config_paths if has_config else [os.devnull], overrides)


def get_hash_key() -> bytes:
    """Return `$STORAGEGEN_HASH_KEY`, or empty bytes if it is unset."""
    return os.fsencode(os.environ.get("STORAGEGEN_HASH_KEY", ""))


def create_render_context(
    plan: RenderPlan, phase: str | None = None, release: str = ""
) -> RenderContext:
    """Create the context for rendering `release`. A `phase` omits the deferred kinds of `plan`."""
    deferred_kinds = plan.deferred_kinds if phase else frozenset()
    return RenderContext(hash_key=get_hash_key(), release=release, deferred=deferred_kinds)
