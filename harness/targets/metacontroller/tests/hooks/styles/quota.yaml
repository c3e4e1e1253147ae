apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tenants.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Tenant, plural: tenants}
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
              plan: {type: string}
---
# No sample: one is made from the schema.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata: {name: quota}
spec:
  resources:
  - {apiVersion: example.com/v1, resource: tenants, ignoreStatusChanges: true}
  hooks:
    sync:
      version: v2
      webhook: {url: "http://styles.hooks/quota"}
