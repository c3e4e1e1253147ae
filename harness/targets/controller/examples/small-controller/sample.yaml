apiVersion: v1
kind: ConfigMap
metadata: {name: greeting, labels: {copy: "yes"}}
data: {text: hello}
