"""The type of what a generator yields."""

from postrender.drivers.class_spec import OperatorClass, StorageClassSpec
from postrender.kubernetes.generated import GeneratedObject
from postrender.kubernetes.sources import ConfigSource
from postrender.system.diagnostics import Diagnostic

type Product = GeneratedObject | StorageClassSpec | OperatorClass | ConfigSource | Diagnostic
