apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: concurrent-register
webhooks:
  - &mutate
    name: mutate-core.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /mutate-core}}
    admissionReviewVersions: [v1beta1]
    sideEffects: None
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
  - <<: *mutate
    name: mutate-portal.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /mutate-portal}}
  - <<: *mutate
    name: mutate-registry.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /mutate-registry}}
  - <<: *mutate
    name: mutate-jobs.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /mutate-jobs}}
  - <<: *mutate
    name: mutate-scanner.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /mutate-scanner}}
  - <<: *mutate
    name: mutate-notary.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /mutate-notary}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: concurrent-register
webhooks:
  - &validate
    name: validate-core.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /validate-core}}
    admissionReviewVersions: [v1beta1]
    sideEffects: None
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
  - <<: *validate
    name: validate-portal.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /validate-portal}}
  - <<: *validate
    name: validate-registry.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /validate-registry}}
  - <<: *validate
    name: validate-jobs.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /validate-jobs}}
  - <<: *validate
    name: validate-scanner.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /validate-scanner}}
  - <<: *validate
    name: validate-notary.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /validate-notary}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  colour: blue
