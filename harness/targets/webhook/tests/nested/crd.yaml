apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.queues.example}
spec:
  group: queues.example
  names: {kind: Queue, plural: queues}
  scope: Namespaced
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
            spec:
              type: object
              properties:
                replicas: {type: integer, minimum: 1, maximum: 9, description: How many brokers hold each message.}
                partitions: {type: integer, minimum: 1, maximum: 256, description: How many parts the Queue has.}
                protocol: {type: string, enum: [amqp, mqtt, stomp], default: amqp}
                compression: {type: string, description: The codec for messages at rest.}
                ordering: {type: string, description: Which messages keep their order.}
                durable: {type: boolean, description: Whether messages are written to disk.}
                description: {type: string, maxLength: 200}
                retention:
                  type: object
                  properties:
                    hours: {type: integer, minimum: 0, maximum: 8760}
                    policy: {type: string, description: What happens to old messages.}
                storage:
                  type: object
                  properties:
                    class: {type: string, description: The name of a StorageClass.}
                    gigabytes: {type: integer, minimum: 1, maximum: 65536}
                deadLetter:
                  type: object
                  properties:
                    queue: {type: string, description: Where undeliverable messages go.}
                    attempts: {type: integer, minimum: 0, maximum: 100}
                consumers:
                  type: array
                  maxItems: 32
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      start: {type: string, description: Where a new consumer begins to read.}
                      prefetch: {type: integer, minimum: 0, maximum: 1000}
                nodeSelector: {type: object, additionalProperties: {type: string}}
            status:
              type: object
              properties:
                phase: {type: string}
                depth: {type: integer}
