apiVersion: v1
kind: File
content: "{{ .Values.content | b64enc }}"
