apiVersion: v1
kind: ConfigMap
metadata: {name: web, labels: {keep: "yes"}}
data: {image: "web:1.0"}
