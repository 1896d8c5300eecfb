"""A seeded stateful property test: no storagegen command loses data unless the user names it.

It runs storagegen as a black box against a real API server and its controllers.

- `charts` and `generator`: the model of a chart, and its random mutations.
- `environment`, `controllers` and `state`: the cluster, what runs in it, and what it contains.
- `commands`: runs a command with an injected fault, and parses the remedies that it prints.
- `oracle`: the invariant, as a function of the state before and after a command.
- `session`: one release, on which it runs commands and applies the oracle.
- `runner`: chooses and runs the steps of one seed.
"""
