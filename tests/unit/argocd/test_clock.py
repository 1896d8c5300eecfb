"""The rewriting of `now` calls, and the detection of the local time zone."""

import pytest

from postrender.argocd.clock import is_utc, rewrite_now_calls
from tests.support.process import write_files

LOCAL_NOW = "(now | date (print 20060102150405) | toDate (print 20060102150405))"


@pytest.mark.parametrize(
    "template",
    [
        "{{ @ }}",
        "{{- @|date `now` -}} now {{@.Unix}}",
        """it's now: {{ printf "now \\" now }}" (@) }} "now" """,
        "{{/* don't call now */}}{{ $now := @ }}{{ .Values.now }}{{ $now.Unix }}{{ snow nowhere }}",
        """{{ list '"' @ `\n{{ now }}\n` @ }}""",
        '{{ "never closed }} now',
    ],
)
def test_only_calls_of_now_are_rewritten(template):
    rewritten = rewrite_now_calls(template.replace("@", "now").encode())
    assert rewritten.decode() == template.replace("@", LOCAL_NOW)


def test_missing_zone_file_means_utc(tmp_path):
    write_files(tmp_path, {"utc": "TZif2\nUTC0\n", "tokyo": "TZif2\nJST-9\n"})
    assert [is_utc(tmp_path / name) for name in ("none", "utc", "tokyo")] == [True, True, False]
