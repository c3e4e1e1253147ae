apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: websites.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Website, plural: websites}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [image]
            properties:
              image: {type: string}
              replicas: {type: integer, minimum: 0}
              ports:
                type: array
                items: {type: integer}
              public: {type: boolean}
              settings: {type: string, description: The name of a ConfigMap.}
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              ready: {type: integer}
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: website
spec:
  generateSelector: true
  parentResource: {apiVersion: example.com/v1, resource: websites}
  childResources:
  - {apiVersion: apps/v1, resource: deployments, updateStrategy: {method: InPlace}}
  - {apiVersion: v1, resource: services, updateStrategy: {method: Recreate}}
  hooks:
    sync:
      webhook: {url: "http://website-hook.hooks/sync"}
    finalize:
      webhook: {url: "http://website-hook.hooks/finalize"}
    customize:
      webhook: {url: "http://website-hook.hooks/customize"}
---
apiVersion: example.com/v1
kind: Website
metadata:
  name: shop
  annotations: {example.com/team: retail}
spec:
  image: registry.example.com/shop:1.4
  replicas: 2
  ports: [8080]
  settings: shop-settings
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-settings
data:
  THEME: dark
