"""Expresses the config as the values of a driver's chart. Each chart has one module."""

from postrender.chart_values.cinder import fill_cinder_values
from postrender.chart_values.deckhouse import fill_deckhouse_values
from postrender.chart_values.ebs import fill_ebs_values
from postrender.config.sections.providers import Providers
from postrender.errors import Error
from postrender.render.context import RenderContext
from postrender.render.plan import RenderPlan
from postrender.yaml_io.fields import Field

CHARTS = {
    "openstack-cinder-csi": fill_cinder_values,
    "aws-ebs-csi-driver": fill_ebs_values,
    "deckhouse": fill_deckhouse_values,
}


def fill_values(values: Field, chart: str | None, plan: RenderPlan, context: RenderContext) -> None:
    """Merge `plan` into the `values` of `chart`, and add any diagnostics to `context`.

    If `chart` is None, infer it from the config's provider section.
    """
    context.diagnostics += plan.diagnostics
    CHARTS[chart or _infer_chart(plan.config.providers)](values, plan, context)
    if kinds := sorted({manifest.kind for manifest in plan.objects} - {"Secret"}):
        message = f"values cannot express the config's {', '.join(kinds)}; `manifests` prints them"
        context.add_diagnostic(None, message, is_warning=True)


def _infer_chart(providers: Providers) -> str:
    if bool(providers.aws) == bool(providers.openstack):
        sections = "both aws and openstack" if providers.aws else "neither aws nor openstack"
        raise Error(f"the config has {sections}; choose with --chart: {', '.join(CHARTS)}")
    return "aws-ebs-csi-driver" if providers.aws else "openstack-cinder-csi"
