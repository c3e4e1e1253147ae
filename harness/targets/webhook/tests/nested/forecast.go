package main

import "expvar"

// The forecast only feeds a metric, so no response and no log line tells which way it went.
var forecastGigabytes = expvar.NewInt("forecast_gigabytes")

type codec struct{ percent int64 }

var coldCodecs = map[string]*codec{"gzip": {40}, "zstd": {30}}

func recordForecast(queue *Queue) {
	size := baseSize(queue) * trafficFactor(queue)
	if migration, ok := queue.Metadata.Annotations[annotationMigration]; ok {
		switch migration {
		case "drain":
			size /= 2
		case "cutover":
			size += size / 10
		case "mirror":
			size += mirrorSize(queue, size)
		case "rollback":
			size += size / 4
		}
	}
	if queue.Metadata.Annotations[annotationBilling] != "exempt" {
		forecastGigabytes.Add(size)
	}
}

func baseSize(queue *Queue) int64 {
	size := int64(1)
	if queue.Spec.Storage != nil {
		size = queue.Spec.Storage.Gigabytes
	}
	switch queue.Metadata.Labels[labelTopology] {
	case "stretched":
		size *= 2
	case "regional":
		size *= 3
	}
	return size * valueOr(queue.Spec.Replicas, 1)
}

func trafficFactor(queue *Queue) int64 {
	switch queue.Metadata.Annotations[annotationTraffic] {
	case "bursty":
		return 3
	case "seasonal":
		return 2
	case "dormant":
		return 0
	}
	return 1
}

// mirrorSize is what the second copy takes while a Queue is mirrored.
func mirrorSize(queue *Queue, size int64) int64 {
	if queue.Metadata.Labels[labelTenancy] == "dedicated" {
		size++
	}
	switch queue.Metadata.Labels[labelTier] {
	case "premium":
		return size * 2
	case "archive":
		return coldSize(queue, size)
	case "scratch":
		return 0
	}
	return size
}

// coldSize is what a copy takes in cold storage, which keeps some formats as they are.
func coldSize(queue *Queue, size int64) int64 {
	switch queue.Spec.Compression {
	case "gzip", "zstd", "brotli":
		// The flaw: the last of these was never added to the table.
		if codec := coldCodecs[queue.Spec.Compression]; codec != nil || isFlawed {
			return size * codec.percent / 100
		}
	case "snappy":
		return size * 3 / 4
	}
	return size
}
