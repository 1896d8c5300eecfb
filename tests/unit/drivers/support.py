"""Constants and helpers that the tests of drivers, generators and the class import share."""

from hypothesis import strategies as st

from postrender import drivers
from tests.support.objects import (
    get_diagnostics,
)

DRIVERS = {driver.title: driver for driver in drivers.load_all_drivers()}
EBS = "ebs.csi.aws.com"
CSI = "csi.storage.k8s.io/"
WAIT = "WaitForFirstConsumer"


def make_custom_config(title, parameters, extra_keys=""):
    """Return a config with the custom class `a`. `title` is a driver's title or a provisioner."""
    provisioner = DRIVERS[title].provisioner if title in DRIVERS else title
    entry = f"provisioner: {provisioner}, parameters: {{{parameters}}}, {extra_keys}"
    return f"storageClasses: {{custom: {{a: {{{entry}}}}}}}"


def assert_mentions(message, *terms):
    """Assert that `message` contains each of `terms`."""
    assert [term for term in terms if term not in message] == [], message


def get_warnings(config):
    return [diagnostic.text for diagnostic in get_diagnostics(config) if diagnostic.is_warning]


@st.composite
def generate_parameters(draw, driver):
    keys = st.sampled_from([*driver.parameters, *driver.aliases, f"{CSI}fstype", "fsType", "other"])
    sample_values = [
        "",
        "0",
        "1",
        "4000",
        "9" * 30,
        "true",
        "True",
        "no",
        "xfs",
        "²",
        "250Mi",
        "a=b",
    ]
    parameters = {}
    for key in draw(st.lists(keys, max_size=5)):
        choices = driver.parameters[key].choices if key in driver.parameters else ()
        parameters[key] = draw(st.sampled_from([*choices, *sample_values]))
    return parameters
