topic: sensors/1
payload: |
  21.5
user_properties: {unit: !!str C}
---
topic: orders
mode: binary
event: {specversion: 1.0, id: "1", source: shop, type: placed, data: {items: [0x1f, ~, on]}}
---
paths: ['spec.containers[0].name', 'metadata.labels["example.com/a"]']
