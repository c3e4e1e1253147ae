package main

import "encoding/json"

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func mutate(in *request) response {
	queue := in.Object
	// The schema refuses a Queue with no spec, once this webhook has had it.
	if queue.Spec == nil || queue.Metadata.Annotations[annotationSkipDefaults] == "true" {
		return response{Allowed: true}
	}
	var operations []operation
	if queue.Spec.Replicas == nil {
		operations = append(operations, operation{"add", "/spec/replicas", defaultReplicas(queue)})
	}
	if queue.Spec.Partitions == nil {
		operations = append(operations, operation{"add", "/spec/partitions", defaultPartitions(queue)})
	}
	if queue.Spec.Retention == nil {
		operations = append(operations, operation{"add", "/spec/retention", map[string]int{"hours": 24}})
	}
	if len(operations) == 0 {
		return response{Allowed: true}
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return response{Status: &status{500, err.Error()}}
	}
	return response{Allowed: true, PatchType: "JSONPatch", Patch: patch}
}

func defaultReplicas(queue *Queue) int {
	switch queue.Metadata.Labels[labelEnvironment] {
	case "production":
		return 5
	case "staging":
		return 3
	case "preview", "sandbox":
		return 1
	}
	return 2
}

func defaultPartitions(queue *Queue) int {
	if queue.Spec.Ordering == "total" {
		return 1
	}
	switch queue.Metadata.Annotations[annotationPreset] {
	case "throughput":
		return 32
	case "balanced":
		return 8
	case "latency":
		return 2
	}
	return 4
}
