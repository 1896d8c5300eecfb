"""Tests for the YAML emitter."""

import yaml
from hypothesis import given
from hypothesis import strategies as st

from postrender.yaml_io import emitter
from postrender.yaml_io.parser import load_data
from tests.unit.yaml_io.strategies import AMBIGUOUS_SCALARS


@given(st.text() | AMBIGUOUS_SCALARS)
def test_emitted_strings_round_trip(text):
    data = {text: [text]}
    assert (
        yaml.safe_load(emitter.emit_block(data)) == yaml.safe_load(emitter.emit_flow(data)) == data
    )
    assert load_data(emitter.emit_block(data)) == data
