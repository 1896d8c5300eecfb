"""The Argo CD config management plugin. The repository and the Application are untrusted."""
