apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata: {name: expose}
spec:
  resources:
  - apiVersion: apps/v1
    resource: deployments
    annotationSelector:
      matchExpressions:
      - {key: expose, operator: Exists}
  attachments:
  - {apiVersion: v1, resource: services, updateStrategy: {method: InPlace}}
  hooks:
    sync: &hook
      webhook: {url: "http://styles.hooks/expose"}
    finalize: *hook
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {expose: "8080"}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: "web:1"}
