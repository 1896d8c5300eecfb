"""Generates the manifests of an Application."""

import os

from postrender.argocd.annotations import add_sync_annotations
from postrender.argocd.application import Application
from postrender.argocd.chart import render_chart
from postrender.config.load import DEFAULT_CONFIG_NAME, load_config
from postrender.errors import Error
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.redaction import register_manifest
from postrender.render.context import RenderContext
from postrender.render.injection import inject_generated
from postrender.render.pipeline import render_stream
from postrender.render.plan import RenderPlan
from postrender.system.diagnostics import Diagnostic

_INLINE_CONFIG_NAME = "parameter 'config-inline'"  # takes the place of a file name in messages


def generate_manifests(
    app: Application, hash_key: bytes
) -> tuple[ManifestStream, list[Diagnostic]]:
    """Return the post-rendered manifests of `app`, and the diagnostics.

    The working directory must be the app's. `hash_key` is the key for the hashes of Secrets.
    """
    plan = _load_plan(app)
    context = RenderContext(hash_key=hash_key, release=app.release_name, namespace=app.namespace)
    if os.path.lexists("Chart.yaml"):
        # Without `lookup`, a chart generates new passwords at every commit. Hashing those would
        # restart its pods each time.
        stream, context.nondeterministic_keys = render_chart(app)
        register_manifest(lambda: stream)
        injected = render_stream(plan, stream, context)
    elif app.parameters.has_values or os.path.lexists("templates"):
        raise Error("the app has Helm values or templates, but its directory has no Chart.yaml")
    else:
        stream = ManifestStream(b"")
        if not (injected := inject_generated(plan, stream, context)):
            # With automatic pruning, empty output would delete every object of the Application.
            raise Error(
                "the app's directory has no Chart.yaml, and the config generates no object for "
                f"the release '{app.release_name}'"
            )
    add_sync_annotations(injected, recreate_classes=bool(plan.class_options.recreate))
    return stream, context.diagnostics


def _load_plan(app: Application) -> RenderPlan:
    parameters = app.parameters
    names = app.list_files(parameters.config_files)
    if not names and os.path.lexists(DEFAULT_CONFIG_NAME):
        names.append(DEFAULT_CONFIG_NAME)
    if parameters.inline_config:
        names.append(_INLINE_CONFIG_NAME)
    if not names:
        raise Error(
            f"the app has no {DEFAULT_CONFIG_NAME}; give a config in the {_INLINE_CONFIG_NAME}, "
            "or `{}` for the defaults"
        )

    def read_config(name: str) -> bytes:
        if name == _INLINE_CONFIG_NAME:
            return parameters.inline_config.encode()
        return app.repository.read(name)

    overrides = [f"{path}={value}" for path, value in sorted(parameters.config_overrides.items())]
    return RenderPlan(load_config(names, overrides, read_config))
