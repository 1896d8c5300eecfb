"""The configs that the tests of chart values share."""

SALT = "configHash: {salt: a-salt-for-these-tests}"
CINDER_CONFIG = f"openstack: {{cloudConfig: {{file: cloud.conf}}}}\n{SALT}"
FILES = {"cloud.conf": "[Global]\npassword = hunter2\n"}
