apiVersion: v2
name: read-file
description: Prints the file that `--set-file content=URL` names, which Helm reads with a getter
version: 1.0.0
