package main

const (
	annotationSkipDefaults = "queues.example/skip-defaults"
	annotationPreset       = "queues.example/preset"
	annotationAllowShrink  = "queues.example/allow-shrink"
	annotationLegacyAcks   = "queues.example/legacy-acks"
	annotationOwner        = "queues.example/owner"
	annotationMigration    = "queues.example/migration"
	annotationTraffic      = "queues.example/traffic"
	annotationBilling      = "queues.example/billing"

	labelEnvironment = "queues.example/environment"
	labelTier        = "queues.example/tier"
	labelTopology    = "queues.example/topology"
	labelTenancy     = "queues.example/tenancy"
)

// Queue is a message queue.
type Queue struct {
	Metadata struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec *QueueSpec `json:"spec"`
}

// QueueSpec has the fields that the webhooks read.
type QueueSpec struct {
	Replicas    *int64 `json:"replicas"`
	Partitions  *int64 `json:"partitions"`
	Protocol    string `json:"protocol"`
	Compression string `json:"compression"`
	Ordering    string `json:"ordering"`
	Durable     bool   `json:"durable"`
	Retention   *struct {
		Hours  int64  `json:"hours"`
		Policy string `json:"policy"`
	} `json:"retention"`
	Storage *struct {
		Class     string `json:"class"`
		Gigabytes int64  `json:"gigabytes"`
	} `json:"storage"`
	DeadLetter *struct {
		Queue    string `json:"queue"`
		Attempts int64  `json:"attempts"`
	} `json:"deadLetter"`
	Consumers []struct {
		Name  string `json:"name"`
		Start string `json:"start"`
	} `json:"consumers"`
}

func valueOr(number *int64, fallback int64) int64 {
	if number == nil {
		return fallback
	}
	return *number
}
