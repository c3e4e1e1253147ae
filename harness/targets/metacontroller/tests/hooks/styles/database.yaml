apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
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
            properties:
              engine: {type: string}
              shards: {type: integer}
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata: {name: database}
spec:
  generateSelector: true
  parentResource: {apiVersion: example.com/v1, resource: databases}
  childResources:
  - {apiVersion: v1, resource: secrets, updateStrategy: {method: InPlace}}
  - {apiVersion: v1, resource: configmaps, updateStrategy: {method: Recreate}}
  - {apiVersion: batch/v1, resource: jobs}
  - {apiVersion: storage.example.com/v1, resource: volumes}
  hooks:
    sync:
      webhook: {url: "http://styles.hooks/database"}
    finalize:
      webhook: {url: "http://styles.hooks/back_up"}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: orders, namespace: shop}
spec: {engine: postgres, shards: 2}
---
# Shows what a ready child of this kind looks like.
apiVersion: storage.example.com/v1
kind: Volume
metadata: {name: example}
status:
  conditions:
  - {type: Ready, status: "True"}
