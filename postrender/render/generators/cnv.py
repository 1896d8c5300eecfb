"""Generates OpenShift Virtualization (CNV): its operator and its HyperConverged resource."""

from collections.abc import Iterator

from postrender.config.sections.openshift import CnvSection
from postrender.kubernetes.generated import GeneratedObject
from postrender.render.generators.operators import Operator


def make_cnv_operator(section: CnvSection) -> Operator:
    """Return the operator of the edition that `section` selects."""
    namespace = "kubevirt-hyperconverged" if section.is_upstream else "openshift-cnv"
    return Operator("openshift-cnv", namespace)


def generate_cnv(section: CnvSection) -> Iterator[GeneratedObject]:
    """Yield the objects that install and start the edition that `section` selects."""
    operator = make_cnv_operator(section)
    yield from operator.generate_installation(
        group_name="kubevirt-hyperconverged-group",
        subscription_name="hco-operatorhub",
        catalog="community-operators" if section.is_upstream else "redhat-operators",
        package=f"{'community-' if section.is_upstream else ''}kubevirt-hyperconverged",
        channel=section.channel,
        # The community operator supports only the AllNamespaces install mode.
        watches_all_namespaces=section.is_upstream,
    )
    yield operator.build_custom_resource(
        "hco.kubevirt.io/v1beta1", "HyperConverged", "kubevirt-hyperconverged", {}
    )
