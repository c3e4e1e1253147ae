apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Queue, plural: queues}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.workers, statusReplicasPath: .status.workers}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                workers: {type: integer, minimum: 0, default: 1}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
                routes:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties: {name: {type: string}, weight: {type: integer}}
            status: {type: object, properties: {workers: {type: integer}}}
---
apiVersion: example.com/v1
kind: Queue
metadata: {name: mail, namespace: default, finalizers: [example.com/drain]}
spec: {routes: [{name: bulk, weight: 1}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web, namespace: default, labels: {app: web, tier: "1"}}
data: {mode: fast}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web, env: [{name: A, value: a}, {name: B, value: b}]}]
