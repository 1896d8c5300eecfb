name: storagegen
flags: [h, help, version]
commands:
  - {name: render, flags: [h, help, c, config, config-set, phase, release]}
  - {name: values, flags: [h, help, c, config, config-set, o, output, chart, update]}
  - {name: manifests, flags: [h, help, c, config, config-set, phase, output-dir]}
  - {name: explain, flags: [h, help, c, config, config-set, phase, o, output, since, release]}
  - {name: check, flags: [h, help, c, config, config-set, o, output, allow, release, force-conflicts, force-replace, take-ownership]}
  - {name: diff, flags: [h, help, c, config, config-set, allow, recreate, o, output, detailed-exitcode, brief]}
  - {name: install, flags: [h, help, c, config, config-set, allow, recreate]}
  - {name: upgrade, flags: [h, help, c, config, config-set, allow, recreate]}
  - {name: rollback, flags: [h, help, c, config, config-set, allow, recreate]}
  - {name: uninstall, flags: [h, help, c, config, config-set, allow, keep-data]}
  - {name: template, flags: [h, help, c, config, config-set, phase]}
  - {name: argocd, flags: [h, help], validArgs: [generate, parameters]}
  - {name: import, flags: [h, help, release, all]}
  - {name: init, flags: [h, help, c, config, provider]}
  - {name: validate, flags: [h, help, c, config, config-set]}
  - {name: schema, flags: [h, help]}
  - {name: doctor, flags: [h, help, c, config, config-set]}
