apiVersion: v1
kind: ConfigMap
metadata: {name: empty, labels: {copy: "yes"}}
