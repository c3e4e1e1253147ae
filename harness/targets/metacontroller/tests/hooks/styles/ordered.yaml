apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: flocks.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Flock, plural: flocks}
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
            required: [selector, image]
            properties:
              replicas: {type: integer, default: 1}
              image: {type: string}
              selector: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata: {name: ordered}
spec:
  parentResource: {apiVersion: example.com/v1, resource: flocks}
  childResources:
  - {apiVersion: v1, resource: pods, updateStrategy: {method: RollingRecreate}}
  hooks:
    sync: &hook
      webhook: {service: {name: styles, namespace: hooks}, path: /ordered}
    finalize: *hook
---
apiVersion: example.com/v1
kind: Flock
metadata: {name: geese}
spec:
  replicas: 2
  image: goose:1
  selector: {matchLabels: {app: geese}}
