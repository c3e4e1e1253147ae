apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata: {name: readers}
spec:
  resources:
  - apiVersion: apiextensions.k8s.io/v1
    resource: customresourcedefinitions
    labelSelector: {matchLabels: {readable: "true"}}
  attachments:
  - {apiVersion: rbac.authorization.k8s.io/v1, resource: clusterroles, updateStrategy: {method: InPlace}}
  hooks:
    sync:
      webhook: {url: "http://styles.hooks/readers"}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: lamps.example.com
  labels: {readable: "true"}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Lamp, plural: lamps, shortNames: [lp]}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object}
