apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shops.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Shop, plural: shops}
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
            required: [version]
            properties:
              version: {type: string, pattern: "^v[0-9]{1,3}$"}
              public: {type: boolean}
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata: {name: shop}
spec:
  generateSelector: true
  parentResource: {apiVersion: example.com/v1, resource: shops}
  childResources:
  - {apiVersion: apps/v1, resource: deployments, updateStrategy: {method: InPlace}}
  - {apiVersion: v1, resource: configmaps, updateStrategy: {method: InPlace}}
  - {apiVersion: v1, resource: services, updateStrategy: {method: InPlace}}
  - {apiVersion: batch/v1, resource: jobs}
  hooks:
    sync:
      webhook: {url: "http://shop.hooks/sync"}
    finalize:
      webhook: {url: "http://shop.hooks/finalize"}
---
apiVersion: example.com/v1
kind: Shop
metadata: {name: books, namespace: retail}
spec: {version: v1, public: true}
