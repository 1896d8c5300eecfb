# Pods restart when a ConfigMap or Secret that they use changes.
configHash:
  salt: $SALT  # keeps those who can read pods from guessing a Secret from its hash
  # A chart that makes up a new password at each render would restart its pods each time:
  # skip:
  #   - {kind: Secret, name: '.*-generated'}

# Let pods run on the control plane. `name` is a regular expression.
# controlPlane:
#   - match: {kind: Deployment, name: '.*-controller'}
