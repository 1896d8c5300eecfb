# From the repository's root: docker build -f argocd/Dockerfile -t storagegen:0.2.1 .
# In place of a 0.1.0 sidecar, first follow "Upgrading from 0.1.0" in docs/argocd.md, or Argo CD
# recreates each class.

# Name the Argo CD that you run. Its Helm is copied, so that charts render as they do natively.
ARG ARGOCD_VERSION=v3.4.3
FROM quay.io/argoproj/argocd:${ARGOCD_VERSION} AS argocd

FROM python:3.15-slim AS build
COPY setup.cfg pyproject.toml README.md LICENSE /src/
COPY postrender /src/postrender
COPY schemas /src/schemas
RUN python3 -m venv /opt/storagegen && /opt/storagegen/bin/pip install --no-cache-dir /src[tested]

FROM python:3.15-slim
COPY --from=argocd /usr/local/bin/helm /usr/local/bin/helm
COPY --from=build /opt/storagegen /opt/storagegen
COPY argocd/cmp.yaml /home/argocd/cmp-server/config/plugin.yaml
COPY argocd/cmp-inline.yaml /home/argocd/cmp-server/inline/plugin.yaml
ENV PATH=/opt/storagegen/bin:/usr/local/bin:/usr/bin:/bin
USER 999
# The repo-server's init container puts this program in a shared volume.
ENTRYPOINT ["/var/run/argocd/argocd-cmp-server"]
