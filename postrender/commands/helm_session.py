"""Starts Helm and kubectl for a wrapper command.

Both are started first, and most of our code is imported while they start up.
"""

import argparse
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from postrender.helm.command import HelmCommand
from postrender.helm.environment import HelmEnvironment
lazy from postrender.cluster.api_client import ApiClient
lazy from postrender.cluster.proxy import KubectlProxy
lazy from postrender.commands.inputs import get_hash_key, load_optional_plan, load_plan
lazy from postrender.deploy.helm_runners import StoredRevisionRunner
lazy from postrender.deploy.request import DeployRequest
lazy from postrender.helm.client import HelmClient
lazy from postrender.helm.release import Release
lazy from postrender.helm.spool import Spool
lazy from postrender.helm.storage import open_release_storage
lazy from postrender.operations.base import ReleaseClients
lazy from postrender.preflight.action import Mode
lazy from postrender.render.plan import RenderPlan
lazy from postrender.reporting.event_log import log_event


@contextmanager
def open_deploy_request(
    command: HelmCommand, options: argparse.Namespace, *, is_preview: bool = False
) -> Iterator[DeployRequest]:
    """Connect to the cluster of `command`, and yield the request with our `options`.

    `is_preview` is for `diff`, whose plan another identity may execute.
    """
    with ExitStack() as exit_stack:
        environment = start_helm_environment(command, exit_stack)
        proxy = exit_stack.enter_context(KubectlProxy(environment.environment))
        command, render_plan, helm = load_inputs(command, options, environment, exit_stack)
        mode = Mode.PREVIEW if is_preview else Mode.DEPLOY
        runner = StoredRevisionRunner(helm)
        release = Release(environment["HELM_NAMESPACE"], command.release_name)
        cluster = ApiClient(proxy)
        storage = open_release_storage(release, cluster, helm.environment)
        yield DeployRequest(
            command=command,
            mode=mode,
            render_plan=render_plan,
            hash_key=get_hash_key(),
            allowed=options.allow,
            recreates=frozenset(options.recreate),
            helm=helm,
            clients=ReleaseClients(release, cluster, storage, runner, log_event, command.timeout),
            run_id=os.urandom(8).hex(),
            exit_stack=exit_stack,
            keeps_data=not is_preview and options.keep_data,
        )


def start_helm_environment(command: HelmCommand, exit_stack: ExitStack) -> HelmEnvironment:
    """Start reading Helm's settings for `command`. SIGTERM and SIGHUP now unwind `exit_stack`."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    return exit_stack.enter_context(HelmEnvironment({**os.environ, **command.to_environment()}))


def load_inputs(
    command: HelmCommand,
    options: argparse.Namespace,
    environment: HelmEnvironment,
    exit_stack: ExitStack,
) -> tuple[HelmCommand, RenderPlan, HelmClient]:
    """Buffer the values of `command`, and load the config that `options` name.

    Return the command to run, the render plan, and a client for Helm in `environment`, which
    `exit_stack` closes.
    """
    load = load_plan if command.takes_chart else load_optional_plan
    spool = exit_stack.enter_context(Spool(environment))
    command = spool.buffer_inputs(command)
    render_plan = load(options.config, options.config_set)
    helm = exit_stack.enter_context(HelmClient(environment, spool.rewind_buffers))
    return command.with_empty_chart_for(render_plan.owner), render_plan, helm
