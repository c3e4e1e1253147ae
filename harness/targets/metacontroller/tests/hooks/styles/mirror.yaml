apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: mirrors.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Mirror, plural: mirrors}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [namespace, name]
            properties:
              namespace: {type: string}
              name: {type: string}
              targets: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata: {name: mirror}
spec:
  generateSelector: true
  parentResource: {apiVersion: example.com/v1, resource: mirrors}
  childResources:
  - {apiVersion: v1, resource: secrets, updateStrategy: {method: InPlace}}
  hooks:
    sync:
      version: v2
      webhook: {url: "http://styles.hooks/mirror"}
    customize:
      version: v2
      webhook: {url: "http://styles.hooks/sources"}
---
apiVersion: example.com/v1
kind: Mirror
metadata: {name: pull-secret}
spec:
  namespace: vault
  name: token
  targets: {matchLabels: {team: shop}}
---
apiVersion: v1
kind: Secret
metadata: {name: token, namespace: vault}
stringData: {token: open-sesame}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {team: shop}}
