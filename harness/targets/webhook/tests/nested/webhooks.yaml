apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: queues}
webhooks:
  - name: mutate.queues.example
    clientConfig: {service: {name: webhooks, namespace: system, path: /mutate}}
    admissionReviewVersions: [v1]
    sideEffects: None
    rules:
      - {apiGroups: [queues.example], apiVersions: [v1], resources: [queues], operations: [CREATE, UPDATE]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: queues}
webhooks:
  - name: validate.queues.example
    clientConfig: {service: {name: webhooks, namespace: system, path: /validate}}
    admissionReviewVersions: [v1]
    sideEffects: None
    rules:
      - {apiGroups: [queues.example], apiVersions: [v1], resources: [queues], operations: [CREATE, UPDATE]}
