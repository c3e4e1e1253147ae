apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: timers.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Timer, plural: timers}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [zone]
              oneOf: [{required: [at]}, {required: [every]}]
              x-kubernetes-validations: [{rule: "self.tries < 9 || self.zone.startsWith('a')"}]
              properties:
                zone: {type: string, pattern: '^[a-z]+(/\w{2,8})?$', maxLength: 20}
                at: {type: string, format: date-time}
                every: {type: string, format: duration}
                tries: {type: integer, minimum: 1, multipleOf: 2, default: 2}
                size: {x-kubernetes-int-or-string: true, nullable: true}
                days: {type: array, minItems: 1, x-kubernetes-list-type: set, items: {type: string, enum: [Mon, Tue]}}
---
{apiVersion: example.com/v1, kind: Timer, metadata: {name: tea}, spec: {zone: asia/tokyo, every: 1h30m, days: [Mon]}}
